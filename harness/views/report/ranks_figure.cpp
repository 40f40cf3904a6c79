#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "views/document/bar_chart.hpp"
#include "views/report/figures.hpp"
#include "views/report/phrases.hpp"
#include "views/terminal/ranks_view.hpp"

namespace funnel::reporting {

Figure ranks_figure(const PointResult& point, const Result& result) {
  constexpr std::size_t kMostDrawn = 32;
  const Analysis& analysis = *point.analysis;
  const Scaling& scaling = *analysis.scaling;
  BarChart chart;
  for (const std::size_t rank : ranks_to_show(analysis, kMostDrawn)) {
    const Analysis& own = analysis.ranks[rank];
    const bool straggles = std::ranges::count(scaling.stragglers, rank) > 0;
    chart.bars.push_back({.name = (straggles ? "▶ " : "") + rank_name(rank, result),
                          .value = measured_text(own),
                          .marked = straggles,
                          .pieces = {{Fill::solid, own.measured.items_per_second}},
                          .low = own.measured.low,
                          .high = own.measured.high});
  }
  if (scaling.efficiency) {
    const double alone = scaling.efficiency->one_rank_items_per_second;
    chart.bars.push_back(
        {.name = "one rank alone", .value = rate_text(alone), .pieces = {{Fill::hollow, alone}}});
  }
  Table numbers{
      {"rank", "host", "CPUs", "cores", "GPU", analysis.unit(), "95% interval", "slowest"},
      "rllrlrrl"};
  for (std::size_t index = 0; index < analysis.ranks.size(); ++index) {
    const Analysis& own = analysis.ranks[index];
    // Pooled files may have had other ranks than the first.
    const Rank rank = index < result.ranks.size() ? result.ranks[index] : Rank{};
    numbers.rows.push_back({std::to_string(index), rank.machine.hostname, rank.cpus,
                            fmt::format("{:.3g}", rank.cores), rank.gpu, measured_text(own),
                            interval_text(own.measured), slowest_if_known(own)});
  }
  numbers.drop_empty_columns();
  return {.title = fmt::format("Each rank's rate, in {}", analysis.unit()),
          .caption = "All ranks ran at the same time, each on its own share of the dataset.",
          .key = fmt::format("{}Lines are 95% intervals.{}",
                             scaling.stragglers.empty() ? "" : "▶ marks a straggler. ",
                             analysis.ranks.size() > kMostDrawn
                                 ? " Only the slowest ranks and the fastest are drawn."
                                 : ""),
          .draw = chart,
          .numbers = numbers};
}

}  // namespace funnel::reporting
