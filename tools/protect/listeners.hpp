// Tells who would answer a TCP connection: the job itself, or something outside it.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace funnel::protect {

// In numbers. An IPv4 address is written as one, also if it came as ::ffff:a.b.c.d.
struct Peer {
  std::string host;
  std::string port;

  auto operator<=>(const Peer&) const = default;
};

// None unless it is an internet address.
std::optional<Peer> peer_at(const sockaddr* address);

enum class Owner : char { job, nobody, outsider };

class Listeners {
 public:
  // The job is about to listen on the socket that this link in /proc names.
  void add(const std::string& link);
  Owner owner_of(const Peer& peer, pid_t thread);

 private:
  // By the text of a socket's link, "socket:[INODE]": where that link was.
  std::map<std::string, std::string> links_;
  // The job's socket that was last found at an address. The kernel's tables are slow to read.
  std::map<Peer, std::string> found_;
  // They stay outside when they stop listening, since a connection may have been kept alive.
  std::set<Peer> outsiders_;
};

}  // namespace funnel::protect
