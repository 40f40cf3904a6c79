#include "core/analysis/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace funnel {

namespace {

// Fewer steps than this are a look at the data, and no loop.
constexpr double kLeastSteps = 3;

LoopTime time_of(const std::map<std::string, Totals>& by_loader, const Loop& loop) {
  LoopTime time;
  for (const auto& [key, totals] : by_loader) {
    const bool is_training = std::ranges::count(loop.training, key) > 0;
    if (!is_training && std::ranges::count(loop.others, key) == 0) {
      continue;
    }
    (is_training ? time.data_wait : time.between_epochs) += total_in(totals, "wait");
    (is_training ? time.step : time.between_epochs) += total_in(totals, "step");
    (is_training ? time.stalls : time.between_epochs) += total_in(totals, "stall");
    for (const char* phase : {"between", "epoch_start", "epoch_end"}) {
      time.between_epochs += total_in(totals, phase);
    }
  }
  time.seconds = time.data_wait + time.step + time.stalls + time.between_epochs;
  for (double* share : {&time.data_wait, &time.step, &time.stalls, &time.between_epochs}) {
    *share = time.seconds > 0 ? *share / time.seconds : 0;
  }
  return time;
}

// While the GPU works through queued steps, waiting for the next batch loses nothing.
void discount_overlap(double gpu_busy_share, Loop& loop) {
  if (loop.data_wait <= 1 - gpu_busy_share) {
    return;
  }
  const double overlapped = 1 - ((1 - gpu_busy_share) / loop.data_wait);
  const auto discount = [overlapped](LoopTime& time) {
    time.step += time.data_wait * overlapped;
    time.data_wait *= 1 - overlapped;
  };
  discount(loop);
  std::ranges::for_each(loop.timeline, discount);
}

void add_stacks(const StackSeconds& stacks, ScriptAnalysis& analysis) {
  for (const auto& [stack, seconds] : stacks) {
    std::vector<std::string> path{stack.phase == "fetch" ? "workers" : "main"};
    for (const CodePlace& frame : stack.frames) {
      path.insert(path.begin() + 1, frame.function);
    }
    if (!stack.inside.empty()) {
      path.push_back(stack.inside);
    }
    analysis.stack_seconds[path] += seconds;
  }
}

std::optional<Loop> loop_of(const ScriptProfile& profile, int rank, const ScriptContext& context) {
  std::vector<std::string> keys;
  for (const auto& [key, loader] : profile.loaders) {
    if (loader.rank == rank) {
      keys.push_back(key);
    }
  }
  std::ranges::stable_sort(keys, std::greater{}, [&](const std::string& key) {
    const LoaderProfile& loader = profile.loaders.at(key);
    return std::tuple(context.training.contains(key),
                      loader.gradients && loader.total("steps") >= kLeastSteps,
                      loader.total("steps"));
  });
  const LoaderProfile& main = profile.loaders.at(keys.front());
  Loop loop;
  loop.rank = rank;
  loop.steps = main.total("steps");
  std::map<std::string, Totals> totals;
  for (const std::string& key : keys) {
    // Loaders that are zipped together share one loop.
    const LoaderProfile& loader = profile.loaders.at(key);
    const bool is_training = loader.line == main.line && loader.gradients == main.gradients;
    (is_training ? loop.training : loop.others).push_back(key);
    totals[key] = loader.totals;
  }
  static_cast<LoopTime&>(loop) = time_of(totals, loop);
  if (loop.steps < kLeastSteps || loop.seconds <= 0) {
    return std::nullopt;
  }
  for (const auto& period : profile.periods) {
    if (const LoopTime time = time_of(period, loop); time.seconds > 0) {
      loop.timeline.push_back(time);
    }
  }
  if (main.total("index_batches") > 0) {
    // The clock started when the first batch arrived.
    loop.items_per_second = (loop.steps - 1) * main.batch_size() / loop.seconds;
  }
  return loop;
}

}  // namespace

ScriptAnalysis analyse_script(const ScriptProfile& profile, const ScriptContext& context) {
  std::set<int> ranks;
  for (const auto& [key, loader] : profile.loaders) {
    ranks.insert(loader.rank);
  }
  ScriptAnalysis analysis;
  for (const int rank : ranks) {
    if (std::optional<Loop> loop = loop_of(profile, rank, context)) {
      discount_overlap(context.gpu_busy_share.value_or(0), *loop);
      analysis.loops.push_back(std::move(*loop));
    }
  }
  std::ranges::stable_sort(analysis.loops, std::greater{}, &Loop::data_wait);
  const Loop* loop = analysis.loops.empty() ? nullptr : &analysis.loops.front();
  analysis.functions = costly_functions(profile, loop);
  if (loop == nullptr) {
    add_stacks(profile.outside_loops, analysis);
    return analysis;
  }
  analysis.findings = script_findings(profile, *loop, context);
  for (const auto& [key, loader] : profile.loaders) {
    if (loader.rank == loop->rank) {
      add_stacks(loader.stacks, analysis);
    }
  }
  return analysis;
}

bool ScriptAnalysis::has_finding(std::string_view id) const {
  return std::ranges::count(findings, id, &Warning::id) > 0;
}

std::string without_folder(const std::string& line) { return line.substr(line.rfind('/') + 1); }

std::string place_text(const CodePlace& place) {
  return fmt::format("{} ({}:{})", place.function, without_folder(place.file), place.line);
}

}  // namespace funnel
