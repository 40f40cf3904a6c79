// One call of a stage outside the pipeline, and the bookkeeping around it.
#pragma once

#include <cstdint>

#include "core/spec/measurement.hpp"
#include "targets/pipeline/engine/stopwatch.hpp"
#include "targets/pipeline/plugin_host/instance.hpp"

namespace funnel {

// Calls to one instance by one worker, with the time in before_item kept apart.
class TimedCalls {
 public:
  TimedCalls(Instance& instance, Scratch& scratch);

  // False if the item is skipped.
  bool call(Packet& packet, std::uint32_t flags, const funnel_buffer* slot);

  // The tally, given what a stopwatch around the calls read. It counts the CPU time of this thread
  // and what the stage reported, or other_threads_cpu if that is more.
  [[nodiscard]] Tally tally(const Clocks& elapsed, double other_threads_cpu) const;
  [[nodiscard]] double untimed_seconds() const { return hook_wall_; }

 private:
  Instance* instance_;
  Scratch* scratch_;
  double items_ = 0;
  double passed_ = 0;
  double hook_wall_ = 0;
  double hook_cpu_ = 0;
};

}  // namespace funnel
