#include "views/terminal/script_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script_point.hpp"

namespace funnel {

namespace {

// "Mostly" is more than half.
std::string activity_of(const CostlyFunction& function) {
  std::string doing;
  if (function.computing > 0.5) {
    doing = " computing";
  } else if (function.computing && *function.computing < 0.5) {
    doing = function.in_io > 0.5 ? " waiting for I/O" : " waiting";
  }
  doing += function.inside.empty() ? "" : " in " + function.inside;
  return doing.empty() ? "" : ", mostly" + doing;
}

std::string amount_of(const CostlyFunction& function, bool by_cpu) {
  if (!by_cpu && function.process == "worker" && function.is_on_main_thread()) {
    return percent_text(function.share) + " of the workers' time";
  }
  std::string where = function.process == "worker" ? ", in workers" : "";
  where = function.process == "child" ? ", in a child process" : where;
  return fmt::format(
      "{} of the {}time{}", percent_text(function.cost), by_cpu ? "CPU " : "",
      where.empty() && !function.is_on_main_thread() ? ", in " + function.thread : where);
}

std::string function_line(const CostlyFunction& function, bool by_cpu) {
  std::string caller = function.caller == "<module>" ? "" : function.caller;
  caller = function.called_at.empty() ? caller : without_folder(function.called_at);
  return fmt::format("{}: {}{}.{}", place_text(function.place), amount_of(function, by_cpu),
                     activity_of(function), caller.empty() ? "" : " Called from " + caller + ".");
}

bool is_by_cpu(const ScriptAnalysis& script) {
  return !script.loops.empty() && script.loops.front().loader_cpu_share;
}

std::string gap_text(const Loop& loop) {
  if (!loop.gap || loop.between_epochs < kStarvedShare / 2) {
    return "";
  }
  std::vector<std::string> parts;
  for (const auto& [name, share] : {std::pair{"waiting for the first batch", loop.gap->first_batch},
                                    {"closing the loader", loop.gap->closing_loader},
                                    {"validation", loop.gap->validation},
                                    {"other code", loop.gap->other_code}}) {
    if (share >= 0.005) {
      parts.push_back(fmt::format("{} {}", name, percent_text(share)));
    }
  }
  return wrapped("Between epochs: " + join(parts, ", ") + ".", 2, 2);
}

std::string loops_table(std::span<const Loop> loops, bool has_ranks, const Style& style) {
  std::vector<Cells> rows{
      {"", "steps", "items/s", "data wait", "step", "stalls", "between epochs"}};
  for (const Loop& loop : loops) {
    rows.push_back(
        {has_ranks ? fmt::format("rank {}", loop.rank) : "the loop", with_commas(loop.steps),
         loop.items_per_second ? rate_text(*loop.items_per_second) : "unknown",
         loop.has_loader() ? percent_text(loop.data_wait) : "no loader", percent_text(loop.step),
         percent_text(loop.stalls), percent_text(loop.between_epochs)});
  }
  return labelled_table(rows, "lrrrrrr", style);
}

}  // namespace

std::string script_text(const ScriptAnalysis& script, const Style& style, std::size_t most) {
  const auto some = [](const auto& all, std::size_t count) {
    return std::span(all).first(std::min(all.size(), count));
  };
  std::string text = script.functions.empty() ? "" : "\nThe functions that cost the job most:\n";
  for (const CostlyFunction& function : some(script.functions, most)) {
    text += wrapped(function_line(function, is_by_cpu(script)), 2, 2);
  }
  if (!script.loops.empty()) {
    text += '\n' + loops_table(some(script.loops, most + 1), script.loops.size() > 1, style) +
            gap_text(script.loops.front());
  }
  return text;
}

std::string cause_text(const Analysis& analysis) {
  // There the costliest function is the step's, and beside the point.
  if (!analysis.script || analysis.script->functions.empty() ||
      analysis.script->has_finding("workers_restart")) {
    return "";
  }
  return "Costliest is " +
         function_line(analysis.script->functions.front(), is_by_cpu(*analysis.script));
}

std::string script_remedy(const Analysis& analysis, double usable_cores) {
  const ScriptAnalysis& script = *analysis.script;
  std::vector<std::string> sentences;
  std::ranges::transform(script.findings, std::back_inserter(sentences), &Warning::message);
  const Loop& loop = script.loops.front();
  if (!loop.loads_by_itself() && (loop.data_wait >= kStarvedShare || loop.loader_fills_cores()) &&
      fills_cores(analysis, usable_cores)) {
    sentences.emplace_back(kCoresFull);
  }
  return join(sentences, "\n");
}

}  // namespace funnel
