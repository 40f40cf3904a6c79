// What the harness tells Funnel's own remote stages about the run, so that they can keep to its
// time and its caps. It is no part of the public plugin interface.
#pragma once

#include <cstdint>
#include <exception>
#include <string_view>

namespace funnel::remote {

inline constexpr const char* kRunStateExtension = "funnel.run_state/private";

struct RunState {
  // Of the whole run so far. Under a launcher, this rank's times the number of ranks.
  std::uint64_t requests = 0;
  std::uint64_t bytes = 0;
  // How long a connection may stall before its request is made again.
  double stall_seconds = 5;
};

struct RunStateExtension {
  RunState (*read)();
};

// The stages' parameters that cap a run.
inline constexpr const char* kMaxRequests = "max_requests";
inline constexpr const char* kMaxGigabytes = "max_gigabytes";

// Of a key such as "stream_read.max_requests". A cap changes no figure, and is raised to go on.
inline bool names_a_cap(std::string_view key) {
  key.remove_prefix(key.rfind('.') + 1);
  return key == kMaxRequests || key == kMaxGigabytes;
}

// Opens the message of a failure that every later point would meet too. It is in the text, which
// passes unchanged through the plugin interface, the child process and other ranks.
inline constexpr std::string_view kRunEnds = "the run ends here: ";

inline bool ends_run(const std::exception& error) {
  return std::string_view(error.what()).find(kRunEnds) != std::string_view::npos;
}

}  // namespace funnel::remote
