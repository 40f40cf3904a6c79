#include "views/terminal/script_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script_point.hpp"

namespace funnel {

namespace {

constexpr std::size_t kFunctionsShown = 4;

std::string activity_of(const CostlyFunction& function) {
  const std::string inside = function.inside.empty() ? "" : " in " + function.inside;
  if (!function.computing) {
    return inside.empty() ? "" : ", mostly" + inside;
  }
  const char* waiting =
      function.in_io > (1 - *function.computing) / 2 ? "waiting for I/O" : "waiting";
  return fmt::format(", mostly {}{}", *function.computing >= 0.5 ? "computing" : waiting, inside);
}

std::string function_line(const CostlyFunction& function) {
  return fmt::format("{}: {} of the {} time{}.{}", place_text(function.place),
                     percent_text(function.share),
                     function.in_worker ? "workers'" : "main process's", activity_of(function),
                     function.caller.empty() || function.caller == "<module>"
                         ? ""
                         : " Called from " + function.caller + ".");
}

}  // namespace

std::string script_text(const ScriptAnalysis& script, const Style& style) {
  std::string text;
  if (!script.functions.empty()) {
    text += "\nThe functions that cost the job most:\n";
  }
  for (std::size_t index = 0; index < std::min(script.functions.size(), kFunctionsShown); ++index) {
    text += wrapped(function_line(script.functions[index]), 2, 2);
  }
  std::vector<Cells> rows{
      {"", "steps", "items/s", "data wait", "step", "stalls", "between epochs"}};
  for (const Loop& loop : script.loops) {
    rows.push_back({script.loops.size() > 1 ? fmt::format("rank {}", loop.rank) : "the loop",
                    with_commas(loop.steps),
                    loop.items_per_second ? rate_text(*loop.items_per_second) : "unknown",
                    percent_text(loop.data_wait), percent_text(loop.step),
                    percent_text(loop.stalls), percent_text(loop.between_epochs)});
  }
  return script.loops.empty() ? text : text + '\n' + labelled_table(rows, "lrrrrrr", style);
}

std::string loop_text(const Loop& loop) {
  const double most = std::max({loop.data_wait, loop.stalls, loop.between_epochs});
  if (most < kStarvedShare) {
    return fmt::format("The loader keeps up: the step takes {} of the loop's time.",
                       percent_text(loop.step));
  }
  if (most == loop.data_wait) {
    return fmt::format("The loop waits for data {} of the time.", percent_text(most));
  }
  return fmt::format("The loop spends {} of its time {}.", percent_text(most),
                     most == loop.stalls ? "in steps that stall" : "between epochs");
}

std::string cause_text(const Analysis& analysis) {
  // There the costliest function is the step's, and beside the point.
  if (!analysis.script || analysis.script->functions.empty() ||
      analysis.script->has_finding("workers_restart")) {
    return "";
  }
  return "Costliest is " + function_line(analysis.script->functions.front());
}

std::string script_remedy(const Analysis& analysis, double usable_cores) {
  const ScriptAnalysis& script = *analysis.script;
  std::vector<std::string> sentences;
  std::ranges::transform(script.findings, std::back_inserter(sentences), &Warning::message);
  if (script.loops.front().data_wait >= kStarvedShare && fills_cores(analysis, usable_cores)) {
    sentences.emplace_back(kCoresFull);
  }
  return join(sentences, "\n");
}

}  // namespace funnel
