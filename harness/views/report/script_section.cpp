#include "views/report/script_section.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/document/flame_graph.hpp"
#include "views/report/time_series.hpp"

namespace funnel::reporting {

namespace {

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

Figure loop_figure(const std::vector<Loop>& loops) {
  LineChart chart{.x_title = "seconds since the first batch", .y_title = "% of the time"};
  Table table{{"rank", "steps"}, "lrrrrr"};
  for (const Loop& loop : loops) {
    table.rows.push_back({with_commas(loop.rank), with_commas(loop.steps)});
  }
  for (const auto& [name, share] : kLoopShares) {
    table.head.emplace_back(name);
    for (std::size_t row = 0; row < loops.size(); ++row) {
      table.rows[row].push_back(percent_text(loops[row].*share));
    }
    std::vector<TimedValue> values;
    double start = 0;
    for (const LoopTime& period : loops.front().timeline) {
      values.push_back({start, period.seconds, 100 * (period.*share)});
      start += period.seconds;
    }
    chart.series.push_back(time_series(name, values));
    chart.series.back().look = chart.series.size() - 1;
  }
  return {"The training loop", "", "", chart, table};
}

}  // namespace

void add_script(const ScriptAnalysis& script, Section& section) {
  if (!script.stack_seconds.empty()) {
    section.blocks.emplace_back(Figure{"Where the time goes", "",
                                       "Each of your functions is as wide as its time, under its "
                                       "caller and above the library that it calls.",
                                       FlameGraph{script.stack_seconds},
                                       function_table(script.functions)});
  }
  if (!script.loops.empty() && !script.loops.front().timeline.empty()) {
    section.blocks.emplace_back(loop_figure(script.loops));
  }
}

}  // namespace funnel::reporting
