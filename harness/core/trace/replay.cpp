#include "core/trace/replay.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <queue>
#include <utility>

#include "core/trace/loop_marks.hpp"

namespace funnel {

namespace {

// What follows a launch or a kernel at the soonest, where the trace does not show it.
constexpr double kLaunchLatency = 10e-6;
constexpr double kBetweenKernels = 1e-6;
// Work that starts within this of another stream's end has waited for it.
constexpr double kEventLatency = 30e-6;
// The GPU's clock and the host's agree about this well.
constexpr double kClockError = 2e-6;
// What even an empty kernel takes, and fusing it into another saves.
constexpr double kLeastKernel = 2e-6;
// However many events a stretch has, this much of it is the job's own time.
constexpr double kLeastOwnShare = 0.1;

template <typename EndOf>
std::vector<double> ends_of_steps(const Timeline& timeline, const EndOf& end_of) {
  std::vector<double> ends;
  double done = kBeforeTrace;
  std::size_t next = 0;
  for (std::size_t step = 1; step < timeline.steps.size(); ++step) {
    for (; next < timeline.gpu.size() && timeline.gpu[next].issued < timeline.steps[step]; ++next) {
      done = std::max(done, end_of(next));
    }
    ends.push_back(done);
  }
  return ends;
}

}  // namespace

std::vector<double> step_ends(const Timeline& timeline) {
  if (timeline.gpu.empty() && !timeline.steps.empty()) {
    return {timeline.steps.begin() + 1, timeline.steps.end()};
  }
  return ends_of_steps(timeline, [&timeline](std::size_t work) { return timeline.gpu[work].end; });
}

class Replay::Run {
 public:
  Run(const Replay& replay, const ReplayChange& change)
      : timeline_(replay.timeline_), dependencies_(&replay.dependencies_), change_(change) {
    const std::vector<HostStretch>& host = timeline_->host;
    gpu_.reserve(timeline_->gpu.size());
    starts_.reserve(host.size());
    starts_.push_back(host.front().start);
    for (std::size_t index = 0; index + 1 < host.size(); ++index) {
      starts_.push_back(run_stretch(host[index], host[index + 1].start));
    }
    issue_until(-kBeforeTrace, host.back(), 1);
  }

  [[nodiscard]] const std::vector<double>& starts() const { return starts_; }
  [[nodiscard]] const std::vector<TimeSpan>& gpu() const { return gpu_; }

  // Of a moment on the host.
  [[nodiscard]] double new_time(double time) const {
    const std::vector<HostStretch>& host = timeline_->host;
    const auto next = static_cast<std::size_t>(
        std::ranges::upper_bound(host, time, {}, &HostStretch::start) - host.begin());
    if (next == 0 || next == host.size()) {
      return next == 0 ? time : starts_.back();
    }
    const double along = (time - host[next - 1].start) / (host[next].start - host[next - 1].start);
    return std::lerp(starts_[next - 1], starts_[next], along);
  }

 private:
  [[nodiscard]] bool removes(GpuUse kind, ContextId context) const {
    return change_.removed == kind && (change_.only_at == nullptr || (*change_.only_at)[context]);
  }

  [[nodiscard]] double new_seconds(const HostStretch& stretch, double seconds) const {
    if (removes(stretch.kind, stretch.blamed)) {
      return 0;
    }
    if (stretch.kind == GpuUse::data_wait && change_.wait_factor) {
      return seconds * *change_.wait_factor;
    }
    return std::max(seconds - (stretch.overhead * change_.overhead_seconds),
                    kLeastOwnShare * seconds);
  }

  // Gives its new end.
  double run_stretch(const HostStretch& stretch, double end) {
    const double now = starts_.back();
    if (stretch.waits == Waits::no || removes(GpuUse::sync, stretch.blamed)) {
      const double seconds =
          stretch.waits == Waits::no ? new_seconds(stretch, end - stretch.start) : 0;
      issue_until(end, stretch, end > stretch.start ? seconds / (end - stretch.start) : 0);
      return now + seconds;
    }
    issue_until(end, stretch, 1);
    double waited_until = stretch.start;
    double waits_until = now;
    for (; !running_.empty() && running_.top().first <= end + kClockError; running_.pop()) {
      const auto [old_end, new_end] = running_.top();
      all_done_ = std::max(all_done_, new_end);
      if (old_end > stretch.start) {
        waited_until = old_end;
        waits_until = std::max(waits_until, new_end);
      }
    }
    waits_until = stretch.waits == Waits::for_all ? std::max(waits_until, all_done_) : waits_until;
    return std::max(now, waits_until + (end - waited_until));
  }

  void issue_until(double time, const HostStretch& stretch, double pace) {
    const std::vector<GpuWork>& all = timeline_->gpu;
    while (gpu_.size() < all.size() && all[gpu_.size()].issued < time) {
      const GpuWork& work = all[gpu_.size()];
      run_work(work, starts_.back() + (pace * std::max(work.issued - stretch.start, 0.0)), pace);
    }
  }

  // The host takes `pace` times as long over the launch as it did.
  void run_work(const GpuWork& work, double issued, double pace) {
    const Dependencies& needs = (*dependencies_)[gpu_.size()];
    const bool is_fused = work.kind == GpuUse::compute && removes(GpuUse::launches, work.context);
    double start = work.start;
    if (work.issued != kBeforeTrace) {
      const double delay = needs.delay_after_launch;
      const double in_call = std::clamp(work.launch_end - work.issued, 0.0, std::max(delay, 0.0));
      start = issued + delay - ((1 - pace) * in_call);
    }
    for (const Dependency& need : {needs.own_stream, needs.other_stream}) {
      if (need.work) {
        const bool is_closed_up = is_fused && need.delay < kEventLatency;
        start = std::max(start, gpu_[*need.work].end + (is_closed_up ? 0 : need.delay));
      }
    }
    double seconds = removes(work.kind, work.context) ? 0 : work.end - work.start;
    seconds = is_fused ? std::max(seconds - kLeastKernel, 0.0) : seconds;
    gpu_.push_back({start, start + seconds});
    running_.emplace(work.end, start + seconds);
  }

  const Timeline* timeline_;
  const std::vector<Dependencies>* dependencies_;
  ReplayChange change_;
  // Of the host's stretches, and of the GPU's work, so far.
  std::vector<double> starts_;
  std::vector<TimeSpan> gpu_;
  // The old and the new end of the work that the host has not yet waited for.
  using Ends = std::pair<double, double>;
  std::priority_queue<Ends, std::vector<Ends>, std::greater<>> running_;
  double all_done_ = kBeforeTrace;
};

Replay::Replay(const Timeline& timeline) : timeline_(&timeline) {
  const std::vector<GpuWork>& all = timeline.gpu;
  std::vector<std::uint32_t> by_end(all.size());
  std::iota(by_end.begin(), by_end.end(), 0);
  const auto end_of = [&all](std::uint32_t work) { return all[work].end; };
  std::ranges::sort(by_end, {}, end_of);
  std::map<std::uint32_t, std::optional<std::uint32_t>> latest;
  dependencies_.reserve(all.size());
  for (std::uint32_t index = 0; index < all.size(); ++index) {
    const GpuWork& work = all[index];
    Dependencies needs{std::min(work.start - work.issued, kLaunchLatency)};
    // The last of them to be met is the one whose delay the trace shows.
    double ready = work.issued;
    double* seen_delay = &needs.delay_after_launch;
    const auto depend_on = [&](std::uint32_t other, Dependency& need) {
      need = {other, std::min(work.start - all[other].end, kBetweenKernels)};
      seen_delay = all[other].end > ready ? &need.delay : seen_delay;
      ready = std::max(ready, all[other].end);
    };
    if (const std::optional<std::uint32_t> before = std::exchange(latest[work.stream], index)) {
      depend_on(*before, needs.own_stream);
    }
    const auto later = std::ranges::upper_bound(by_end, work.start, {}, end_of);
    if (later != by_end.begin() && later[-1] < index && end_of(later[-1]) > ready &&
        end_of(later[-1]) > work.start - kEventLatency) {
      depend_on(later[-1], needs.other_stream);
    }
    *seen_delay = work.start - ready;
    dependencies_.push_back(needs);
  }
}

double Replay::seconds_with(const ReplayChange& change) const {
  const Run run(*this, change);
  const std::vector<double>& steps = timeline_->steps;
  if (timeline_->gpu.empty()) {
    return steps.empty() ? 0 : run.new_time(steps.back()) - run.new_time(steps[1]);
  }
  const std::vector<double> ends =
      ends_of_steps(*timeline_, [&run](std::size_t work) { return run.gpu()[work].end; });
  if (ends.size() > 1) {
    return ends.back() - ends.front();
  }
  return std::ranges::max(run.gpu(), {}, &TimeSpan::end).end -
         std::ranges::min(run.gpu(), {}, &TimeSpan::start).start;
}

Timeline Replay::timeline_with(const ReplayChange& change) const {
  const Run run(*this, change);
  Timeline changed = *timeline_;
  for (std::size_t index = 0; index < changed.host.size(); ++index) {
    changed.host[index].start = run.starts()[index];
  }
  for (std::size_t index = 0; index < changed.gpu.size(); ++index) {
    GpuWork& work = changed.gpu[index];
    work.start = run.gpu()[index].start;
    work.end = run.gpu()[index].end;
    for (double* time : {&work.launch_start, &work.launch_end, &work.issued}) {
      *time = run.new_time(*time);
    }
    changed.host.back().start = std::max(changed.host.back().start, work.end);
  }
  for (double& time : changed.steps) {
    time = run.new_time(time);
  }
  return changed;
}

}  // namespace funnel
