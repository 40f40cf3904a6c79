// What happened to the requests of a pipeline that ends in a server.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace funnel {

// Shown as the child's progress for as long as the load is steady.
inline constexpr const char* kUnderLoad = "under load";

struct RequestCounts {
  // All that the server got, the ramp's included.
  std::uint64_t sent = 0;
  // With those that timed out.
  std::uint64_t failed = 0;
  std::uint64_t timed_out = 0;
  // Due by a schedule, but never sent.
  std::uint64_t unsent = 0;
  // The commonest cause of failure.
  std::string error;
};

struct RequestRecord {
  RequestCounts counts;
  // Of the schedule, in requests a second. Zero without one.
  double rate = 0;
  // After the ramp, in seconds. Many are thinned evenly.
  std::vector<double> latencies;
  // The workers' time after the ramp, and of that: waiting for the server, and backing off.
  double worker_seconds = 0;
  double awaiting_seconds = 0;
  double paused_seconds = 0;
  // Shares of the workers' time: without an input, and on a core.
  double starved_share = 0;
  double cpu_share = 0;
  // Of a schedule's requests, those that went out well after they were due.
  double late_share = 0;
  // For a server on this machine: what all but the client used of the client's CPUs.
  double other_cores = 0;
};

}  // namespace funnel
