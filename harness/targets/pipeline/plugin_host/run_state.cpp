#include "targets/pipeline/plugin_host/run_state.hpp"

#include <algorithm>

#include "targets/pipeline/plugin_host/activity.hpp"

namespace funnel {

namespace {

std::uint64_t ranks_of_run = 1;
double stall_seconds_of_point = remote::RunState().stall_seconds;

}  // namespace

void set_run_state(const Environment& environment) {
  ranks_of_run = static_cast<std::uint64_t>(environment.share.ranks);
  // A sound server may well take most of a second.
  const double least = environment.measure.extend ? remote::RunState().stall_seconds : 1;
  stall_seconds_of_point = std::max(environment.measure.max_seconds, least);
}

remote::RunState run_state() {
  const ActivityBoard& spent = own_board();
  return {.requests = ranks_of_run * (spent.earlier_requests + spent.requests),
          .bytes = ranks_of_run * (spent.earlier_bytes + spent.bytes),
          .stall_seconds = stall_seconds_of_point};
}

}  // namespace funnel
