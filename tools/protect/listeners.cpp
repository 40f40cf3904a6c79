#include "protect/listeners.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <vector>

#include "protect/view.hpp"

namespace funnel::protect {

namespace {

bool is_this_machine(const std::string& host) {
  if (host.starts_with("127.") || host == "::1" || host == "0.0.0.0" || host == "::") {
    return true;
  }
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    return false;
  }
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (const std::optional<Peer> own = peer_at(each->ifa_addr); own && own->host == host) {
      return true;
    }
  }
  return false;
}

// From HOST:PORT in hexadecimal, where the host is one or four words as they lie in memory.
std::optional<Peer> peer_in_table(const std::string& text) {
  constexpr std::size_t kWordDigits = 8;
  const std::size_t colon = text.find(':');
  std::array<std::uint32_t, 4> words{0, 0, htonl(0xffff), 0};
  const std::size_t count = colon == kWordDigits ? 1 : words.size();
  for (std::size_t index = 0; index < count; ++index) {
    words.at(words.size() - count + index) =
        std::stoul(text.substr(index * kWordDigits, kWordDigits), nullptr, 16);
  }
  sockaddr_in6 address{};
  address.sin6_family = AF_INET6;
  address.sin6_port = htons(std::stoi(text.substr(colon + 1), nullptr, 16));
  std::memcpy(&address.sin6_addr, words.data(), sizeof words);
  return peer_at(reinterpret_cast<const sockaddr*>(&address));
}

// By host, the sockets that listen on a port.
std::map<std::string, std::vector<std::string>> sockets_on(const std::string& port, pid_t thread) {
  constexpr std::string_view kListening = "0A";
  std::map<std::string, std::vector<std::string>> sockets;
  for (const char* name : {"tcp", "tcp6"}) {
    std::ifstream table(fmt::format("/proc/{}/net/{}", thread, name));
    for (std::string line; std::getline(table, line);) {
      std::istringstream row(line);
      std::array<std::string, 10> cells;
      for (std::string& cell : cells) {
        row >> cell;
      }
      const auto local = cells[3] == kListening ? peer_in_table(cells[1]) : std::nullopt;
      if (local && local->port == port) {
        sockets[local->host].push_back(fmt::format("socket:[{}]", cells[9]));
      }
    }
  }
  return sockets;
}

// As the kernel chooses: those at the very address come before those at every address.
std::vector<std::string> sockets_that_answer(const Peer& peer, pid_t thread) {
  const bool is_ipv6 = peer.host.find(':') != std::string::npos;
  const std::string every = is_ipv6 ? "::" : "0.0.0.0";
  const std::string loopback = is_ipv6 ? "::1" : "127.0.0.1";
  const auto sockets = sockets_on(peer.port, thread);
  for (const std::string& host :
       {peer.host == every ? loopback : peer.host, every, std::string("::")}) {
    if (const auto found = sockets.find(host); found != sockets.end()) {
      return found->second;
    }
  }
  return {};
}

}  // namespace

std::optional<Peer> peer_at(const sockaddr* address) {
  constexpr std::string_view kMappedFromIpv4 = "::ffff:";
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
      getnameinfo(address, sizeof(sockaddr_in6), host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return std::nullopt;
  }
  std::string text = host.data();
  // The kernel's tables leave out the interface, as in fe80::1%eth0.
  text = text.substr(0, text.find('%'));
  return Peer{text.substr(text.starts_with(kMappedFromIpv4) ? kMappedFromIpv4.size() : 0),
              port.data()};
}

void Listeners::add(const std::string& link) { links_[link_text(link)] = link; }

Owner Listeners::owner_of(const Peer& peer, pid_t thread) {
  std::error_code closed;
  if (const auto last = found_.find(peer);
      last != found_.end() &&
      std::filesystem::read_symlink(links_.at(last->second), closed) == last->second) {
    return Owner::job;
  }
  if (outsiders_.contains(peer) || !is_this_machine(peer.host)) {
    return Owner::outsider;
  }
  const std::vector<std::string> sockets = sockets_that_answer(peer, thread);
  if (sockets.empty()) {
    return Owner::nobody;
  }
  if (std::ranges::all_of(sockets, [&](const std::string& one) { return links_.contains(one); })) {
    found_[peer] = sockets.front();
    return Owner::job;
  }
  outsiders_.insert(peer);
  return Owner::outsider;
}

}  // namespace funnel::protect
