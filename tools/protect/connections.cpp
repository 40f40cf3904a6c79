#include "protect/connections.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/files.hpp"
#include "base/protect_messages.hpp"
#include "protect/failure.hpp"
#include "protect/view.hpp"

namespace funnel::protect {

namespace {

std::string socket_link(const StoppedCall& call) {
  return fmt::format("/proc/{}/fd/{}", call.thread, call.integer(0));
}

// The guard marks a socket with O_APPEND, which means nothing else on one.
bool is_marked_by_guard(const StoppedCall& call) {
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
  getxattr(socket_link(call).c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1);
  return std::string_view(protocol.data()).starts_with("UDP");
}

[[noreturn]] void refuse_connection(const StoppedCall& call, const std::string& address) {
  const std::string program = link_text(fmt::format("/proc/{}/exe", call.thread));
  throw Refusal{fmt::format(
      "{} was about to connect to {}, a server outside the job, through a client in which Funnel "
      "cannot tell a read from a write. Give --allow-network if it changes nothing there",
      program.substr(program.rfind('/') + 1), address)};
}

}  // namespace

bool is_network_allowed() {
  const char* value = std::getenv(kAllowNetworkVariable);
  return value != nullptr && *value != '\0';
}

void Connections::note_listening(const StoppedCall& call) { listeners_.add(socket_link(call)); }

void Connections::check(StoppedCall& call, const std::string& address) {
  constexpr std::string_view kDnsPort = "53";
  sockaddr_storage storage{};
  std::memcpy(&storage, address.data(), std::min(address.size(), sizeof storage));
  const std::optional<Peer> peer = peer_at(reinterpret_cast<const sockaddr*>(&storage));
  if (!peer || is_network_allowed()) {
    return;
  }
  if (is_udp(call)) {
    // With a marked one, the guard asks whether a request may change what is at this address.
    if (is_marked_by_guard(call)) {
      call.answer = listeners_.owner_of(*peer, call.thread) == Owner::outsider ? -EPERM : 0;
    }
    return;
  }
  if (peer->port == kDnsPort) {
    return;
  }
  const Owner owner = listeners_.owner_of(*peer, call.thread);
  // Not left to the kernel: a server may start meanwhile, or a firewall rule lead to a container.
  require(owner != Owner::nobody, ECONNREFUSED);
  if (owner == Owner::outsider && !is_marked_by_guard(call)) {
    refuse_connection(call, fmt::format("{} port {}", peer->host, peer->port));
  }
}

void refuse_known_socket(const StoppedCall& call, const std::string& path) {
  for (const char* pattern :
       {".s.PGSQL.*", "mysql*.sock", "mariadb*.sock", "redis*.sock", "valkey*.sock",
        "mongodb*.sock", "docker.sock", "podman.sock", "containerd.sock"}) {
    if (fnmatch(pattern, &path[path.rfind('/') + 1], 0) == 0 && !is_network_allowed()) {
      refuse_connection(call, path);
    }
  }
}

}  // namespace funnel::protect
