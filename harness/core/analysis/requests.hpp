// What a load on a server shows from outside.
#pragma once

#include <string>

#include "core/spec/measurement.hpp"

namespace funnel {

struct Analysis;
struct Hardware;

struct RequestAnalysis : RequestCounts {
  // The most at once.
  int in_flight = 1;
  double rate = 0;
  // In seconds, from when a request was due. A timeout counts, and a quick refusal does not.
  double p50 = 0;
  double p99 = 0;
  // What sets the throughput: "server", "client", "schedule", "back_off", or the "cores" that
  // client and server share.
  std::string limit;

  [[nodiscard]] double failed_share() const {
    return sent > 0 ? static_cast<double>(failed) / static_cast<double>(sent) : 0;
  }
};

// Adds the requests to an analysis whose stages and limits are so far those of the client alone.
void add_requests(const Measurement& measurement, const Hardware& hardware, Analysis& analysis);

}  // namespace funnel
