#include "targets/pipeline/engine/timed_call.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace funnel {

TimedCalls::TimedCalls(Instance& instance, Scratch& scratch)
    : instance_(&instance), scratch_(&scratch) {
  instance.reported().clear();
}

bool TimedCalls::call(Packet& packet, std::uint32_t flags, const funnel_buffer* slot) {
  const auto taken = static_cast<double>(packet.items());
  instance_->receive(packet, *scratch_);
  bool passed = true;
  if (instance_->has_item_hook()) {
    const double wall = wall_seconds();
    const double cpu = thread_cpu_seconds();
    passed = instance_->before_item(packet, flags);
    hook_cpu_ += thread_cpu_seconds() - cpu;
    hook_wall_ += wall_seconds() - wall;
  }
  passed = passed && instance_->process(packet, flags, *scratch_, slot);
  const auto given = static_cast<double>(passed ? packet.items() + scratch_->items_left() : 0);
  items_ += instance_->stage().spec().gives_batches ? given : taken;
  passed_ += given;
  return passed;
}

Tally TimedCalls::tally(const Clocks& elapsed, double other_threads_cpu) const {
  const Reported& reported = instance_->reported();
  const double wall = elapsed.wall - hook_wall_;
  const double own_cpu = std::clamp(elapsed.thread_cpu - hook_cpu_, 0.0, wall);
  // A thread may be queued only because the helper process that works for it took its core.
  const double idle =
      std::max(0.0, wall - own_cpu - (reported.delegates ? reported.cpu_seconds : 0));
  const double run_queue = std::min(elapsed.run_queue + reported.queued_seconds, idle);
  const double missing = std::min(elapsed.stolen + reported.stolen_seconds, idle - run_queue);
  // Some kernels leave the time that a quota stops a thread out of its run-queue time.
  const bool has_quota = instance_->stage().environment().quota_period_seconds > 0;
  return {.items = items_,
          .passed = passed_,
          .wall = wall,
          .cpu = own_cpu + std::max(reported.cpu_seconds, other_threads_cpu),
          .run_queue = run_queue + (has_quota ? missing : 0),
          .stolen = has_quota ? 0 : missing,
          .device = reported.device_seconds,
          .counters = {reported.counters.begin(), reported.counters.end()},
          .part_seconds = {reported.part_seconds.begin(), reported.part_seconds.end()}};
}

}  // namespace funnel
