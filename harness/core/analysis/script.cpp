#include "core/analysis/script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "core/analysis/script_findings.hpp"

namespace funnel {

namespace {

void add_stacks(const Charges& charges, ScriptAnalysis& analysis) {
  for (const Charge& charge : charges) {
    const SampledStack& stack = *charge.stack;
    const char* process =
        stack.has(kInWorker) ? "workers" : (charge.in_child ? "children" : "main");
    std::vector<std::string> path{stack.thread.empty() || stack.has(kInWorker) ? process
                                                                               : "threads"};
    for (const CodePlace& frame : stack.frames) {
      path.insert(path.begin() + 1, frame.function);
    }
    if (!stack.inside.empty()) {
      path.push_back(stack.inside);
    }
    analysis.stack_seconds[path] += charge.time.seconds;
  }
}

// Only the waits show which threads work for the loader.
void take_loaders_threads(const Charges& by_time, Charges& by_cpu) {
  std::map<const SampledStack*, double> shares;
  for (const Charge& charge : by_time) {
    if (charge.stage == 0 && charge.is_waited_for) {
      shares[charge.stack] = charge.stage_share;
    }
  }
  for (Charge& charge : by_cpu) {
    if (charge.stage_share == 0 && shares.contains(charge.stack)) {
      charge.stage_share = shares[charge.stack];
      charge.stage = 0;
    }
  }
}

void append(const std::vector<Warning>& findings, ScriptAnalysis& analysis) {
  for (const Warning& finding : findings) {
    if (!analysis.has_finding(finding.id)) {
      analysis.findings.push_back(finding);
    }
  }
}

std::optional<StepPace> pace_of(const ScriptProfile& profile, const Loop& loop,
                                const RecordedSteps& recorded) {
  if (std::ranges::count(loop.training, recorded.key) == 0 || loop.timed_steps < 1) {
    return std::nullopt;
  }
  const double batches = recorded.batches_per_step / loop.timed_steps;
  StepPace pace;
  for (const std::string& key : loop.training) {
    const LoaderProfile& loader = profile.loaders.at(key);
    pace.wait_seconds += batches * loader.total("wait");
    pace.seconds += batches * (loader.total("wait") + loader.total("step"));
  }
  return pace.seconds > 0 ? std::optional(pace) : std::nullopt;
}

std::optional<StepAnalysis> steps_of(const ScriptProfile& profile, const std::vector<Loop>& loops) {
  const auto own = loops.empty() ? profile.recorded.begin() : profile.recorded.find(loops[0].rank);
  if (own == profile.recorded.end() || !own->second.trace) {
    return std::nullopt;
  }
  const RecordedSteps& recorded = own->second;
  return analyse_trace(
      *recorded.trace,
      {recorded.steps, loops.empty() ? std::nullopt : pace_of(profile, loops[0], recorded)});
}

}  // namespace

ScriptAnalysis analyse_script(const ScriptProfile& profile, const ScriptContext& context) {
  ScriptAnalysis analysis{.loops = loops_of(profile, context)};
  std::vector<Loop>& loops = analysis.loops;
  const std::optional<SlowRank> slow = slow_rank(profile, loops);
  std::ranges::stable_sort(loops, std::greater{}, [&slow](const Loop& loop) {
    return std::pair(slow && slow->rank == loop.rank, loop.data_wait);
  });
  const Loop* loop = loops.empty() || loops.front().seconds < context.least_loop_seconds
                         ? nullptr
                         : &loops.front();
  const Charges charges = charges_by_time(profile, loop);
  Charges by_cpu;
  if (loop != nullptr && !slow && context.full_cores && context.gpu_busy_share < kBusyGpu) {
    by_cpu = charges_by_cpu(profile, loops, *context.full_cores);
  }
  if (!by_cpu.empty() && loop->has_loader()) {
    take_loaders_threads(charges, by_cpu);
    loops.front().loader_cpu_share =
        std::min(cost_of(by_cpu, [](const Charge& charge) { return charge.stage == 0; }), 1.0);
  }
  analysis.functions = functions_of(by_cpu.empty() ? charges : by_cpu);
  add_stacks(charges, analysis);
  analysis.is_server = is_server(charges);
  analysis.steps = steps_of(profile, loops);
  if (slow) {
    analysis.findings.push_back(slow->finding);
  }
  append(code_findings(profile, loop, charges, context), analysis);
  if (loop != nullptr) {
    append(loader_findings(profile, *loop, charges), analysis);
  }
  return analysis;
}

bool ScriptAnalysis::has_finding(std::string_view id) const {
  return std::ranges::count(findings, id, &Warning::id) > 0;
}

std::string loop_text(const Loop& loop) {
  const double most = std::max({loop.data_wait, loop.stalls, loop.between_epochs});
  if (most < kStarvedShare && !loop.has_loader()) {
    return fmt::format("The loop makes {} steps a second, with no loader.",
                       rate_text(loop.timed_steps / loop.seconds));
  }
  if (most < kStarvedShare && loop.loader_fills_cores()) {
    return fmt::format(
        "The loader holds the job back: it takes {} of the CPU time, from cores that "
        "the step needs too.",
        percent_text(*loop.loader_cpu_share));
  }
  if (most < kStarvedShare) {
    return fmt::format("The loader keeps up: the step takes {} of the loop's time.",
                       percent_text(loop.step));
  }
  if (cause_of(loop) == "step" && most == loop.data_wait) {
    return fmt::format("The step takes {} of the loop's time, and waiting for data {}.",
                       percent_text(loop.step), percent_text(most));
  }
  if (most == loop.data_wait) {
    return fmt::format("The loop waits for data {} of the time.", percent_text(most));
  }
  return fmt::format("The loop spends {} of its time {}.", percent_text(most),
                     most == loop.stalls ? "in steps that stall" : "between epochs");
}

std::string without_folder(const std::string& line) { return line.substr(line.rfind('/') + 1); }

std::string place_text(const CodePlace& place) {
  return place.file.empty()
             ? place.function
             : fmt::format("{} ({}:{})", place.function, without_folder(place.file), place.line);
}

}  // namespace funnel
