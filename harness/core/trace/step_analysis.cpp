#include "core/trace/step_analysis.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "core/trace/idle_causes.hpp"
#include "core/trace/replay.hpp"
#include "core/trace/typical_step.hpp"

namespace funnel {

namespace {

constexpr std::size_t kMostNames = 8;
// With less of the time in its operators, the job is not PyTorch's.
constexpr double kLeastOperatorShare = 0.05;

double overlap_of(const TimeSpan& one, const TimeSpan& other) {
  return std::max(std::min(one.end, other.end) - std::max(one.start, other.start), 0.0);
}

std::vector<NamedShare> costliest(const std::map<std::string, double>& seconds, double all) {
  std::vector<NamedShare> shares;
  for (const auto& [name, own] : seconds) {
    if (!name.empty() && own > 0) {
      shares.push_back({name, own / all});
    }
  }
  std::ranges::stable_sort(shares, std::greater{}, &NamedShare::share);
  shares.resize(std::min(shares.size(), kMostNames));
  return shares;
}

// The profiler costs the host some time for each event, and the GPU next to nothing. So this looks
// for the cost at which the steps take as long as they do without it. Gives the slowdown.
double take_out_overhead(Timeline& timeline, const Contexts& contexts, const StepPace& pace) {
  constexpr double kMostSecondsPerUnit = 10e-6;
  // Where the GPU sets the pace, any cost gives about the same time.
  constexpr double kTolerance = 1.01;
  const auto steps = static_cast<double>(timeline.steps.size() - 2);
  double waited = 0;
  for (std::size_t index = 0; index + 1 < timeline.host.size(); ++index) {
    const TimeSpan span{timeline.host[index].start, timeline.host[index + 1].start};
    waited += timeline.host[index].kind == GpuUse::data_wait
                  ? overlap_of(span, {timeline.steps[1], timeline.steps.back()})
                  : 0;
  }
  const Replay replay(timeline);
  ReplayChange change{.wait_factor = waited > 0 ? steps * pace.wait_seconds / waited : 1};
  const double slowdown = replay.seconds_with({}) / (steps * pace.seconds);
  double too_little = 0;
  double enough = kMostSecondsPerUnit;
  const double goal = std::max(
      steps * pace.seconds, kTolerance * replay.seconds_with({.overhead_seconds = enough,
                                                              .wait_factor = change.wait_factor}));
  for (int round = 0; round < 14; ++round) {
    change.overhead_seconds = (too_little + enough) / 2;
    (replay.seconds_with(change) > goal ? too_little : enough) = change.overhead_seconds;
  }
  timeline = replay.timeline_with(change);
  sort_out_stretches(timeline, contexts);
  return slowdown;
}

class Analyser {
 public:
  Analyser(const Trace& trace, const TraceSetting& setting)
      : trace_(&trace), contexts_(trace), timeline_(timeline_of(trace, contexts_)) {
    const bool skips = setting.steps && timeline_.steps.size() > 2;
    if (skips) {
      timeline_.steps.resize(std::min(timeline_.steps.size(), *setting.steps + 2));
    }
    if (skips && setting.pace) {
      analysis_.slowdown = take_out_overhead(timeline_, contexts_, *setting.pace);
    }
    time_steps(skips);
  }

  std::optional<StepAnalysis> analysis() && {
    if (window_.seconds() <= 0 || analysis_.seconds <= 0) {
      return std::nullopt;
    }
    const TimeSpan typical = typical_step();
    analysis_.timeline = host_spans(timeline_, contexts_, typical);
    if (!timeline_.gpu.empty()) {
      add_gpu_time(typical);
      return std::move(analysis_);
    }
    std::vector<double> seconds(contexts_.size());
    double in_loader = 0;
    for (std::size_t index = 0; index + 1 < timeline_.host.size(); ++index) {
      const HostStretch& stretch = timeline_.host[index];
      (stretch.is_in_loader ? in_loader : seconds[stretch.context]) +=
          overlap_of({stretch.start, timeline_.host[index + 1].start}, window_);
    }
    analysis_.parts.back() = in_loader / window_.seconds();
    analysis_.in_collectives = timeline_.cpu_collective_seconds /
                               (timeline_.host.back().start - timeline_.host.front().start);
    const double in_operators = add_parts(seconds, window_.seconds());
    return in_operators > kLeastOperatorShare * (window_.seconds() - in_loader)
               ? std::optional(std::move(analysis_))
               : std::nullopt;
  }

 private:
  void time_steps(bool skips_first) {
    const std::vector<double>& steps = timeline_.steps;
    const std::vector<double> ends = step_ends(timeline_);
    const std::vector<GpuWork>& gpu = timeline_.gpu;
    if (skips_first) {
      window_ = {ends.front(), ends.back()};
    } else if (!gpu.empty()) {
      window_ = {std::ranges::min(gpu, {}, &GpuWork::start).start,
                 std::ranges::max(gpu, {}, &GpuWork::end).end};
    } else if (steps.empty()) {
      window_ = {timeline_.host.front().start, timeline_.host.back().start};
    } else {
      window_ = {steps.front(), steps.back()};
    }
    analysis_.steps = static_cast<int>(ends.size()) - (skips_first ? 1 : 0);
    std::vector<double>& seconds = analysis_.step_seconds;
    for (std::size_t step = 1; step < ends.size(); ++step) {
      seconds.push_back(ends[step] - ends[step - 1]);
    }
    if (ends.size() == 1) {
      // The GPU may have begun it late, and the host may have been done long before.
      const auto first = std::ranges::lower_bound(gpu, steps[0], {}, &GpuWork::issued);
      seconds = {std::max(steps[1] - steps[0], first == gpu.end() ? 0 : ends[0] - first->start)};
    }
    analysis_.seconds = seconds.empty() ? window_.seconds()
                                        : std::reduce(seconds.begin(), seconds.end()) /
                                              static_cast<double>(seconds.size());
  }

  // The one of the median length.
  [[nodiscard]] TimeSpan typical_step() const {
    const std::vector<double>& seconds = analysis_.step_seconds;
    if (seconds.empty()) {
      return window_;
    }
    std::vector<double> sorted = seconds;
    std::ranges::sort(sorted);
    const auto median = std::ranges::find(seconds, sorted[sorted.size() / 2]);
    const double start = timeline_.steps.end()[median - seconds.end() - 1];
    return {start, start + (*median > 0 ? *median : analysis_.seconds)};
  }

  // Gives the time that is in operators.
  double add_parts(const std::vector<double>& seconds, double all) {
    std::map<std::string, double> operators;
    double in_operators = 0;
    for (ContextId id = 0; id < seconds.size() && all > 0; ++id) {
      const Context& context = contexts_[id];
      analysis_.parts.at(static_cast<std::size_t>(context.part)) += seconds[id] / all;
      operators[trace_->names[context.op]] += seconds[id];
      in_operators += context.op == 0 ? 0 : seconds[id];
    }
    analysis_.operators = costliest(operators, all);
    return in_operators;
  }

  void add_kernels(GpuTime& gpu) {
    std::vector<double> by_context(contexts_.size());
    std::map<std::pair<NameId, NameId>, double> by_name;
    std::vector<double> lengths;
    std::vector<TimeSpan> collectives;
    for (const GpuWork& work : timeline_.gpu) {
      if (work.kind != GpuUse::copies && work.start >= window_.start && work.start < window_.end) {
        lengths.push_back(work.end - work.start);
        by_context[work.context] += lengths.back();
        by_name[{work.name, contexts_[work.context].inner_op}] += lengths.back();
      }
      if (work.kind == GpuUse::communication && work.start >= window_.start) {
        collectives.push_back({work.start, work.end});
      }
    }
    const double all = std::reduce(lengths.begin(), lengths.end());
    if (all <= 0) {
      return;
    }
    add_parts(by_context, all);
    analysis_.in_collectives = covered_seconds(std::move(collectives)) / window_.seconds();
    gpu.kernels_per_step = static_cast<double>(lengths.size()) / std::max(analysis_.steps, 1);
    const auto median = lengths.begin() + (std::ssize(lengths) / 2);
    std::ranges::nth_element(lengths, median);
    gpu.median_kernel_seconds = *median;

    const bool is_amd = std::ranges::any_of(trace_->names, [](const std::string& name) {
      return name.starts_with("hip") && mentions_any(name, {"Launch"});
    });
    std::map<KernelKind, double> kinds;
    std::map<std::string, double> kernels;
    for (const auto& [names, seconds] : by_name) {
      const std::string& kernel = trace_->names[names.first];
      kinds[kind_of_kernel(kernel, trace_->names[names.second], is_amd)] += seconds;
      kernels[short_kernel_name(kernel)] += seconds;
    }
    for (const auto& [kind, seconds] : kinds) {
      gpu.libraries.push_back({kind, seconds / all});
    }
    std::ranges::stable_sort(gpu.libraries, std::greater{}, &KernelGroup::share);
    gpu.kernels = costliest(kernels, all);
  }

  [[nodiscard]] std::vector<double> busy_shares() const {
    std::map<std::uint16_t, std::vector<TimeSpan>> by_device;
    for (const GpuWork& work : timeline_.gpu) {
      by_device[work.device].push_back({std::clamp(work.start, window_.start, window_.end),
                                        std::clamp(work.end, window_.start, window_.end)});
    }
    std::vector<double> shares;
    shares.reserve(by_device.size());
    for (auto& [device, spans] : by_device) {
      shares.push_back(covered_seconds(std::move(spans)) / window_.seconds());
    }
    return shares;
  }

  void add_gpu_time(const TimeSpan& typical) {
    GpuTime& gpu = analysis_.gpu.emplace(GpuTime{trace_->device});
    gpu.busy_shares = busy_shares();
    gpu.devices = static_cast<int>(gpu.busy_shares.size());
    std::vector<GpuStretch> stretches = gpu_stretches(timeline_);
    gpu.timeline = gpu_spans(stretches, typical);
    std::erase_if(stretches,
                  [this](const GpuStretch& one) { return overlap_of(one, window_) <= 0; });
    stretches.front().start = window_.start;
    stretches.back().end = window_.end;
    add_kernels(gpu);
    explain_gpu_time(stretches, timeline_, contexts_, *trace_, analysis_);
  }

  const Trace* trace_;
  Contexts contexts_;
  Timeline timeline_;
  // The time that the shares are of.
  TimeSpan window_;
  StepAnalysis analysis_;
};

}  // namespace

std::string GpuTime::bound() const {
  const std::array shares{compute, communication, copies, data_wait, host};
  return std::array{"gpu", "communication", "copies", "data", "host"}.at(
      std::ranges::max_element(shares) - shares.begin());
}

std::optional<StepAnalysis> analyse_trace(const Trace& trace, const TraceSetting& setting) {
  return Analyser(trace, setting).analysis();
}

}  // namespace funnel
