#include "core/trace/timeline.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

#include "base/text.hpp"
#include "core/trace/kernels.hpp"
#include "core/trace/loop_marks.hpp"

namespace funnel {

namespace {

// Launches that are no further apart than this are one run of them, and not separate code.
constexpr double kMostBetweenLaunches = 500e-6;
// A launch by itself takes a fraction of this.
constexpr double kSlowLaunch = 100e-6;
constexpr double kLongQueue = 1e-3;

// The GPU's work, by its correlation until the end.
class Launched {
 public:
  explicit Launched(const Trace& trace) {
    std::vector<GpuEvent> events = trace.gpu;
    std::ranges::sort(events, {}, &GpuEvent::correlation);
    std::map<NameId, GpuUse> kinds;
    work_.reserve(events.size());
    for (const GpuEvent& event : events) {
      const auto [kind, is_new] = kinds.try_emplace(event.name, GpuUse::copies);
      if (is_new && !event.is_copy) {
        kind->second =
            is_collective(trace.names[event.name]) ? GpuUse::communication : GpuUse::compute;
      }
      correlations_.push_back(event.correlation);
      work_.push_back({.start = event.start,
                       .end = event.end,
                       .name = event.name,
                       .stream = event.stream,
                       .kind = kind->second,
                       .device = event.device});
    }
    for (const HostEvent& call : trace.host) {
      for (GpuWork& work : by(call)) {
        work.launch_start = call.start;
        work.launch_end = call.end;
      }
    }
  }

  std::span<GpuWork> by(const HostEvent& call) {
    if (call.kind != HostEventKind::gpu_call || call.correlation == 0) {
      return {};
    }
    const auto same = std::ranges::equal_range(correlations_, call.correlation);
    return std::span(work_).subspan(same.begin() - correlations_.begin(), same.size());
  }

  // The GPU's clock may be so early that work seems to start before its launch. Gives the change.
  double set_clock() {
    std::vector<double> delays;
    for (const GpuWork& work : work_) {
      if (work.launch_start != kBeforeTrace) {
        delays.push_back(work.start - work.launch_start);
      }
    }
    // Not the very least, which may be one stray event's.
    const auto low = delays.begin() + (std::ssize(delays) / 100);
    std::ranges::nth_element(delays, low);
    const double early = delays.empty() ? 0 : std::max(-*low, 0.0);
    for (GpuWork& work : work_) {
      work.start += early;
      work.end += early;
      // With no launches in the trace, all that can be assumed is that each came just in time.
      if (delays.empty()) {
        work.launch_start = work.launch_end = work.start;
      }
    }
    return early;
  }

  std::vector<GpuWork> in_order_of_issue() && {
    std::ranges::sort(work_, {}, &GpuWork::start);
    std::map<std::uint32_t, double> latest;
    double latest_of_all = kBeforeTrace;
    for (GpuWork& work : work_) {
      latest_of_all = std::max(latest_of_all, work.launch_start);
      double& issued = latest.try_emplace(work.stream, kBeforeTrace).first->second;
      work.issued = issued =
          work.launch_start == kBeforeTrace ? latest_of_all : std::max(issued, work.launch_start);
    }
    std::ranges::stable_sort(work_, {}, &GpuWork::issued);
    return std::move(work_);
  }

 private:
  std::vector<std::int64_t> correlations_;
  std::vector<GpuWork> work_;
};

// Those that launch a notable part of the kernels work for the loop: autograd's, or DataParallel's.
std::vector<bool> threads_of_loop(const Trace& trace, std::uint32_t main, Launched& launched) {
  std::vector<std::size_t> kernels(main + 1);
  std::size_t all = 0;
  for (const HostEvent& event : trace.host) {
    kernels.resize(std::max<std::size_t>(kernels.size(), event.thread + 1));
    if (const auto work = launched.by(event); !work.empty() && work[0].kind == GpuUse::compute) {
      ++kernels[event.thread];
      ++all;
    }
  }
  std::vector<bool> belongs;
  belongs.reserve(kernels.size());
  for (const std::size_t count : kernels) {
    belongs.push_back(belongs.size() == main || count > all / 50);
  }
  return belongs;
}

Waits waits_in(const HostEvent& call, Role role, std::span<const GpuWork> work,
               const Trace& trace) {
  if (role == Role::sync || role == Role::event_sync) {
    return role == Role::sync ? Waits::for_all : Waits::for_event;
  }
  if (work.empty()) {
    return Waits::no;
  }
  const GpuWork& first = work.front();
  // As every launch does under CUDA_LAUNCH_BLOCKING.
  const bool saw_it_end = first.end <= call.end && first.end - first.start > kSlowLaunch;
  const bool is_slow = call.end - call.start > kSlowLaunch;
  // A small copy to the GPU is staged at once. Any other copy of pageable memory waits.
  const std::string& name = trace.names[first.name];
  if (saw_it_end || name.ends_with("Pageable)") || (is_slow && mentions_any(name, {"Pageable"}))) {
    return Waits::for_all;
  }
  return is_slow && first.start - call.end > kLongQueue ? Waits::for_room_in_queue : Waits::no;
}

// Cuts nested events into stretches, each of which belongs to the innermost.
class Flattener {
 public:
  Flattener(const Trace& trace, Contexts& contexts, std::span<const TimeSpan> loader_waits,
            double start)
      : trace_(&trace), contexts_(&contexts), waits_(loader_waits), stretches_{{.start = start}} {}

  void add(const HostEvent& event, std::span<GpuWork> work) {
    advance_to(event.start);
    const Role role = contexts_->meaning(event).role;
    Context context = contexts_->within(context_around(event), event);
    if (!work.empty() && work[0].kind == GpuUse::copies) {
      context.call = work[0].name;
    }
    const Open& open = open_.emplace_back(Open{event.end, event.thread, contexts_->id_of(context),
                                               waits_in(event, role, work, *trace_), !work.empty(),
                                               role == Role::users_frame});
    for (GpuWork& one : work) {
      one.context = open.context;
    }
    // The profiler works on both sides of an event's start. Measured, an operator costs it about
    // six times what a Python call does.
    const std::uint32_t overhead = event.kind == HostEventKind::python ? 1 : 6;
    stretches_.back().overhead += overhead;
    begin_stretch(event.start);
    stretches_.back().overhead += overhead;
  }

  std::vector<HostStretch> finish(double end) && {
    advance_to(end);
    stretches_.push_back({.start = std::max(end, stretches_.back().start)});
    return std::move(stretches_);
  }

 private:
  struct Open {
    double end = 0;
    std::uint32_t thread = 0;
    ContextId context = 0;
    Waits waits = Waits::no;
    bool is_launch = false;
    bool is_users_frame = false;
  };

  // Autograd's thread has no frames of its own, and goes on from where the loop's thread is.
  Context context_around(const HostEvent& event) {
    constexpr std::size_t kMostLookedAt = 64;
    auto recent = open_ | std::views::reverse | std::views::take(kMostLookedAt);
    const auto own = std::ranges::find_if(recent, [&event](const Open& open) {
      return open.thread == event.thread && open.end > event.start;
    });
    if (open_.empty()) {
      return {};
    }
    Open& outer = own == recent.end() ? open_.back() : *own;
    Context context = (*contexts_)[outer.context];
    if (outer.is_users_frame && event.called_from != 0) {
      // Operators such as + are no Python calls, so for them this is the last line that is known.
      context.line = static_cast<int>(event.called_from);
      outer.context = contexts_->id_of(context);
      context.line_is_exact = true;
    }
    return context;
  }

  [[nodiscard]] double next_loader_edge() const {
    if (waits_.empty()) {
      return -kBeforeTrace;
    }
    return is_in_loader_ ? waits_.front().end : waits_.front().start;
  }

  void advance_to(double time) {
    while (true) {
      const double closes = open_.empty() ? -kBeforeTrace : open_.back().end;
      const double edge = next_loader_edge();
      if (std::min(closes, edge) > time) {
        return;
      }
      if (closes <= edge) {
        open_.pop_back();
      } else {
        waits_ = waits_.subspan(is_in_loader_ ? 1 : 0);
        is_in_loader_ = !is_in_loader_;
      }
      begin_stretch(std::min(closes, edge));
    }
  }

  void begin_stretch(double time) {
    const Open open = open_.empty() ? Open{} : open_.back();
    HostStretch& last = stretches_.back();
    const HostStretch next{.start = std::max(time, last.start),
                           .context = open.context,
                           .waits = open.waits,
                           .is_in_loader = is_in_loader_,
                           .is_launch = open.is_launch};
    if (next.context != last.context || next.is_in_loader != last.is_in_loader || next.is_launch ||
        last.is_launch) {
      stretches_.push_back(next);
    }
  }

  const Trace* trace_;
  Contexts* contexts_;
  // Those that have not ended.
  std::span<const TimeSpan> waits_;
  bool is_in_loader_ = false;
  std::vector<Open> open_;
  std::vector<HostStretch> stretches_;
};

TimeSpan extent_of(const Trace& trace) {
  TimeSpan extent{-kBeforeTrace, kBeforeTrace};
  const auto cover = [&extent](const auto& events) {
    for (const auto& event : events) {
      extent = {std::min(extent.start, event.start), std::max(extent.end, event.end)};
    }
  };
  cover(trace.host);
  cover(trace.gpu);
  return extent.start <= extent.end ? extent : TimeSpan{};
}

// The profiler opens one more step just before it stops.
void drop_idle_steps(Timeline& timeline) {
  std::vector<double>& steps = timeline.steps;
  const auto is_idle = [&](std::size_t step) {
    const auto first = std::ranges::lower_bound(timeline.gpu, steps[step], {}, &GpuWork::issued);
    return timeline.gpu.empty() ? step + 2 == steps.size() &&
                                      steps[step + 1] - steps[step] < (steps[step] - steps[0]) / 200
                                : first == timeline.gpu.end() || first->issued >= steps[step + 1];
  };
  while (steps.size() > 1 && is_idle(steps.size() - 2)) {
    steps.pop_back();
  }
  std::size_t first = 0;
  while (first + 1 < steps.size() && is_idle(first)) {
    ++first;
  }
  steps.erase(steps.begin(), steps.begin() + static_cast<std::ptrdiff_t>(first));
  steps.resize(steps.size() < 2 ? 0 : steps.size());
}

GpuUse kind_without_launches(const HostStretch& stretch) {
  if (stretch.waits == Waits::for_all || stretch.waits == Waits::for_event) {
    return GpuUse::sync;
  }
  return stretch.is_in_loader ? GpuUse::data_wait : GpuUse::host_code;
}

}  // namespace

Timeline timeline_of(const Trace& trace, Contexts& contexts) {
  const LoopMarks marks = loop_marks(trace, contexts);
  Launched launched(trace);
  const std::vector<bool> belongs = threads_of_loop(trace, marks.thread, launched);
  TimeSpan extent = extent_of(trace);
  extent.end += launched.set_clock();
  Flattener flattener(trace, contexts, marks.loader_waits, extent.start);
  for (const HostEvent& event : trace.host) {
    const Role role = contexts.meaning(event).role;
    if (belongs[event.thread] && role != Role::step && role != Role::loader) {
      flattener.add(event, launched.by(event));
    }
  }
  Timeline timeline{std::move(flattener).finish(extent.end),
                    std::move(launched).in_order_of_issue(), marks.steps,
                    marks.cpu_collective_seconds};
  drop_idle_steps(timeline);
  sort_out_stretches(timeline, contexts);
  return timeline;
}

void sort_out_stretches(Timeline& timeline, const Contexts& contexts) {
  std::vector<HostStretch>& host = timeline.host;
  std::size_t first = 0;
  double busy = 0;
  for (std::size_t index = 0; index + 1 < host.size(); ++index) {
    HostStretch& stretch = host[index];
    stretch.kind = kind_without_launches(stretch);
    stretch.blamed = stretch.context;
    if (!stretch.is_launch) {
      busy += stretch.kind == GpuUse::host_code ? host[index + 1].start - stretch.start : 0;
      continue;
    }
    for (HostStretch& before : std::span(host).subspan(first, index + 1 - first)) {
      const bool is_launching = before.is_launch || busy < kMostBetweenLaunches;
      if (before.kind == GpuUse::host_code && is_launching) {
        before.kind = GpuUse::launches;
      }
      // Without stacks, nothing is known of the code between two operators.
      const bool is_unknown = !before.is_in_loader && contexts[before.context] == Context{};
      if (before.kind == GpuUse::launches || is_unknown) {
        before.blamed = stretch.context;
      }
    }
    first = index + 1;
    busy = 0;
  }
}

}  // namespace funnel
