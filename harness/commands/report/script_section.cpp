#include "commands/report/script_section.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "base/units.hpp"
#include "commands/watch/period.hpp"
#include "views/document/flame_graph.hpp"
#include "views/document/line_chart.hpp"

namespace funnel::reporting {

namespace {

constexpr std::array kLoopShares{"data_wait", "step", "stalls", "between_epochs"};

Table function_table(const Field& functions) {
  Table table{{"function", "where", "process", "library", "of the job's time"}, "llllr"};
  for (const Field& function : functions.elements()) {
    table.rows.push_back(
        {function["name"].text(),
         fmt::format("{}:{}", function["file"].text(), function["line"].whole<int>()),
         function["process"].text(), function["inside"].text(),
         percent_text(function["job_share"].number())});
  }
  return table;
}

Table loop_table(const Field& loops) {
  Table table{{"rank", "steps", "data wait", "step", "stalls", "between epochs"}, "lrrrrr"};
  for (const Field& loop : loops.elements()) {
    Cells& row = table.rows.emplace_back(
        Cells{with_commas(loop["rank"].number()), with_commas(loop["steps"].number())});
    for (const char* share : kLoopShares) {
      row.push_back(percent_text(loop["shares"][share].number()));
    }
  }
  return table;
}

// Neighbouring periods are averaged, so that the marks can be told apart.
Series share_series(const std::vector<Field>& periods, const char* key, std::size_t look) {
  const std::size_t step = (periods.size() / 40) + 1;
  Series series{.name = replaced(key, "_", " ")};
  series.look = look;
  double end = 0;
  watch::Average share;
  for (std::size_t index = 0; index < periods.size(); ++index) {
    const double seconds = periods[index]["seconds"].number();
    share.add(100 * periods[index]["shares"][key].number(), seconds);
    end += seconds;
    if ((index + 1) % step == 0 || index + 1 == periods.size()) {
      series.samples.push_back({{end - (share.seconds / 2)}, {share.or_zero()}});
      share = {};
    }
  }
  return series;
}

}  // namespace

void add_script(const Field& root, Section& document) {
  FlameGraph flame;
  const Field stacks = root["stacks"];
  for (const Field& stack : stacks.elements()) {
    flame.seconds[stack["frames"].texts()] += stack["seconds"].number();
  }
  if (!flame.seconds.empty()) {
    document.blocks.emplace_back(Figure{"Where the time goes", "",
                                        "Each of your functions is as wide as its time, under its "
                                        "caller and above the library that it calls.",
                                        flame, function_table(root["functions"])});
  }
  const Field timeline = root["loop_timeline"];
  if (const std::vector<Field> periods = timeline.elements(); !periods.empty()) {
    LineChart chart{.x_title = "seconds since the first batch", .y_title = "% of the time"};
    for (const char* key : kLoopShares) {
      chart.series.push_back(share_series(periods, key, chart.series.size()));
    }
    document.blocks.emplace_back(
        Figure{"The training loop", "", "", chart, loop_table(root["rank_loops"])});
  }
}

}  // namespace funnel::reporting
