#include "views/script/script_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script_point.hpp"
#include "views/document/flame_graph.hpp"
#include "views/script/time_series.hpp"
#include "views/trace/step_section.hpp"

namespace funnel::reporting {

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
  return "Between epochs: " + join(parts, ", ") + ".";
}

Table loops_table(const std::vector<Loop>& loops) {
  Table table{{"", "steps", "items/s", "data wait", "step", "stalls", "between epochs"}, "lrrrrrr"};
  for (const Loop& loop : loops) {
    table.rows.push_back(
        {loops.size() > 1 ? fmt::format("rank {}", loop.rank) : "the loop", with_commas(loop.steps),
         loop.items_per_second ? rate_text(*loop.items_per_second) : "unknown",
         loop.has_loader() ? percent_text(loop.data_wait) : "no loader", percent_text(loop.step),
         percent_text(loop.stalls), percent_text(loop.between_epochs)});
  }
  return table;
}

LineChart loop_chart(const Loop& loop) {
  LineChart chart{
      .x_title = "seconds since the first batch", .y_title = "% of the time", .y_is_percent = true};
  for (const auto& [name, share] : kLoopShares) {
    std::vector<TimedValue> values;
    double start = 0;
    for (const LoopTime& period : loop.timeline) {
      values.push_back({start, period.seconds, 100 * (period.*share)});
      start += period.seconds;
    }
    chart.series.push_back(time_series(name, values));
    chart.series.back().look = chart.series.size() - 1;
  }
  return chart;
}

Figure loop_figure(const std::vector<Loop>& loops, std::size_t most) {
  Figure figure{.title = "The training loop",
                .caption = gap_text(loops.front()),
                .numbers = loops_table(loops)};
  Table some = figure.numbers;
  some.rows.resize(std::min(some.rows.size(), most));
  figure.brief = {some, Paragraph{figure.caption, 2, 2}};
  if (!loops.front().timeline.empty()) {
    figure.draw = loop_chart(loops.front());
  }
  return figure;
}

Table function_table(const std::vector<CostlyFunction>& functions) {
  Table table{{"function", "where", "process", "library", "of the job's time"}, "llllr"};
  for (const CostlyFunction& function : functions) {
    const auto& [name, file, line] = function.place;
    table.rows.push_back({name, file.empty() ? "" : fmt::format("{}:{}", file, line),
                          function.is_on_main_thread() ? function.process
                                                       : function.process + ", " + function.thread,
                          function.inside, percent_text(function.cost)});
  }
  return table;
}

Figure functions_figure(const ScriptAnalysis& script, std::size_t most) {
  List costliest{"The functions that cost the job most:"};
  for (const CostlyFunction& function :
       std::span(script.functions).first(std::min(script.functions.size(), most))) {
    costliest.items.push_back(function_line(function, is_by_cpu(script)));
  }
  Figure figure{.title = "The time by function",
                .key =
                    "Each of your functions is as wide as its time, under its caller and above the "
                    "library that it calls.",
                .numbers = function_table(script.functions),
                .brief = {costliest}};
  if (!script.stack_seconds.empty()) {
    figure.draw = FlameGraph{script.stack_seconds};
  }
  return figure;
}

}  // namespace

Section recorded_steps_section(const ScriptAnalysis& script, std::size_t most) {
  return script.steps ? step_section(*script.steps, most) : Section{};
}

Section script_figures(const ScriptAnalysis& script, std::size_t most) {
  Section section = group({functions_figure(script, most)});
  if (!script.loops.empty()) {
    section.add(loop_figure(script.loops, most + 1));
  }
  return section;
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

}  // namespace funnel::reporting
