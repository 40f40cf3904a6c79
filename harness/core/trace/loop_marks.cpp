#include "core/trace/loop_marks.hpp"

#include <algorithm>
#include <map>

namespace funnel {

namespace {

std::uint32_t thread_of_loop(const Trace& trace, Contexts& contexts) {
  // The more telling signs come first.
  struct Signs {
    int steps = 0;
    int updates = 0;
    bool is_not_autograd = true;
    std::size_t calls = 0;
    auto operator<=>(const Signs&) const = default;
  };
  std::map<std::uint32_t, Signs> threads;
  for (const HostEvent& event : trace.host) {
    if (event.kind != HostEventKind::python) {
      const Meaning& meaning = contexts.meaning(event);
      Signs& signs = threads[event.thread];
      signs.steps += meaning.role == Role::step ? 1 : 0;
      signs.updates += meaning.part == StepPart::optimizer ? 1 : 0;
      // Autograd's own thread does nothing before it.
      signs.is_not_autograd &= signs.calls++ > 0 || meaning.part != StepPart::backward;
    }
  }
  const auto best = std::ranges::max_element(
      threads, {}, [](const auto& thread) -> const Signs& { return thread.second; });
  return best == threads.end() ? 0 : best->first;
}

// In order, and with those that overlap joined.
std::vector<TimeSpan> united(std::vector<TimeSpan> spans) {
  std::ranges::sort(spans, {}, &TimeSpan::start);
  std::vector<TimeSpan> joined;
  for (const TimeSpan& span : spans) {
    if (joined.empty() || span.start > joined.back().end) {
      joined.push_back(span);
    }
    joined.back().end = std::max(joined.back().end, span.end);
  }
  return joined;
}

}  // namespace

double covered_seconds(std::vector<TimeSpan> spans) {
  double seconds = 0;
  for (const TimeSpan& span : united(std::move(spans))) {
    seconds += span.seconds();
  }
  return seconds;
}

LoopMarks loop_marks(const Trace& trace, Contexts& contexts) {
  LoopMarks marks{.thread = thread_of_loop(trace, contexts)};
  std::vector<TimeSpan> collectives;
  // Without the profiler's own marks, a step ends with the first optimiser's.
  std::vector<double> updates;
  NameId optimizer = 0;
  double last_step_end = 0;
  for (const HostEvent& event : trace.host) {
    const Meaning& meaning = contexts.meaning(event);
    if (meaning.role == Role::collective) {
      collectives.push_back({event.start, event.end});
    } else if (event.thread != marks.thread) {
      continue;
    } else if (meaning.role == Role::step) {
      marks.steps.push_back(event.start);
      last_step_end = event.end;
    } else if (meaning.role == Role::loader) {
      marks.loader_waits.push_back({event.start - std::max(meaning.waited, 0.0), event.end});
    } else if (optimizer == 0 ? trace.names[event.name].starts_with("Optimizer.step#")
                              : event.name == optimizer) {
      optimizer = event.name;
      updates.push_back(event.end);
    }
  }
  if (marks.steps.empty()) {
    marks.steps = std::move(updates);
    std::ranges::sort(marks.steps);
  } else {
    marks.steps.push_back(std::max(last_step_end, marks.steps.back()));
  }
  marks.loader_waits = united(std::move(marks.loader_waits));
  marks.cpu_collective_seconds = covered_seconds(std::move(collectives));
  return marks;
}

}  // namespace funnel
