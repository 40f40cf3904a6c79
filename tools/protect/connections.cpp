#include "protect/connections.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>

#include "base/files.hpp"
#include "base/protect_messages.hpp"
#include "base/text.hpp"
#include "protect/failure.hpp"
#include "protect/view.hpp"

namespace funnel::protect {

namespace {

struct Peer {
  std::string host;
  std::string port;
};

// None unless it is an internet address.
std::optional<Peer> peer_at(const sockaddr* address) {
  constexpr std::string_view kMappedFromIpv4 = "::ffff:";
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
      getnameinfo(address, sizeof(sockaddr_in6), host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return std::nullopt;
  }
  const std::string text = host.data();
  return Peer{text.substr(text.starts_with(kMappedFromIpv4) ? kMappedFromIpv4.size() : 0),
              port.data()};
}

// Debian gives the host's name 127.0.1.1. The rest of 127.* is where tunnels listen.
bool is_this_machine(const std::string& host) {
  if (host == "0.0.0.0" || host == "::" || host == "127.0.1.1") {
    return true;
  }
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    return host == "127.0.0.1" || host == "::1";
  }
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (const std::optional<Peer> own = peer_at(each->ifa_addr); own && own->host == host) {
      return true;
    }
  }
  return false;
}

std::string port_in(const std::string& url) {
  const std::size_t scheme = url.find("://");
  const std::string rest = url.substr(scheme == std::string::npos ? 0 : scheme + 3);
  const std::string host = rest.substr(0, rest.find('/'));
  if (const std::size_t mark = host.find_last_of(":@]");
      mark != std::string::npos && host[mark] == ':') {
    return host.substr(mark + 1);
  }
  return url.starts_with("https") ? "443" : "80";
}

// A proxy or a bucket's server may be on this machine.
bool is_named_as_a_way_out(pid_t thread, const std::string& port) {
  const std::string variables = read_file(fmt::format("/proc/{}/environ", thread)).value_or("");
  return std::ranges::any_of(split(variables, '\0'), [&](const std::string& variable) {
    const std::string name = lower_case(variable.substr(0, variable.find('=')));
    const bool is_proxy = name.ends_with("_proxy") && name != "no_proxy";
    const bool is_store = mentions_any(name, {"endpoint"}) && mentions_any(name, {"aws", "s3"});
    return (is_proxy || is_store) && port_in(variable.substr(variable.find('=') + 1)) == port;
  });
}

// The guard marks a socket with O_APPEND, which means nothing else on one.
bool is_seen_by_guard(const StoppedCall& call) {
  constexpr std::string_view kLabel = "flags:";
  const std::string facts =
      read_file(fmt::format("/proc/{}/fdinfo/{}", call.thread, call.integer(0))).value_or("");
  const std::size_t place = facts.find(kLabel);
  return place != std::string::npos &&
         (std::strtol(&facts[place + kLabel.size()], nullptr, 8) & O_APPEND) != 0;
}

// Programs connect one just to learn their own address.
bool is_udp(const StoppedCall& call) {
  std::array<char, 32> protocol{};
  getxattr(fmt::format("/proc/{}/fd/{}", call.thread, call.integer(0)).c_str(),
           "system.sockprotoname", protocol.data(), protocol.size() - 1);
  return std::string_view(protocol.data()).starts_with("UDP");
}

}  // namespace

void refuse_unseen_connection(const StoppedCall& call, const std::string& address) {
  constexpr std::string_view kDnsPort = "53";
  sockaddr_storage storage{};
  std::memcpy(&storage, address.data(), std::min(address.size(), sizeof storage));
  const std::optional<Peer> peer = peer_at(reinterpret_cast<const sockaddr*>(&storage));
  const char* is_allowed = std::getenv(kAllowNetworkVariable);
  if (!peer || (is_allowed != nullptr && *is_allowed != '\0') || peer->port == kDnsPort ||
      is_udp(call) || is_seen_by_guard(call) ||
      (is_this_machine(peer->host) && !is_named_as_a_way_out(call.thread, peer->port))) {
    return;
  }
  const std::string program = link_text(fmt::format("/proc/{}/exe", call.thread));
  throw Refusal{fmt::format(
      "{} was about to connect to {} port {}, through a client in which Funnel cannot tell a read "
      "from a write. Give --allow-network if it changes nothing there",
      program.substr(program.rfind('/') + 1), peer->host, peer->port)};
}

}  // namespace funnel::protect
