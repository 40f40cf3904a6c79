#include "views/terminal/funnel_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/terminal/verdict_view.hpp"

namespace funnel {

namespace {

constexpr const char* kMark = "◀";

std::vector<Cells> stage_cells(const Limit& limit, const Analysis& analysis) {
  constexpr std::size_t kWidestName = 18;
  const bool tightest = &limit == &analysis.limits.front();
  const double total = limit.total_demand(analysis.stages);
  std::vector<Cells> rows;
  for (const std::size_t index : limit.stages) {
    const StageCost& stage = analysis.stages[index];
    const double seconds = limit.demand(stage);
    rows.push_back({clipped(stage.record.name, kWidestName),
                    fmt::format("{:.3f} ms", seconds * 1e3),
                    limit.stages.size() > 1 ? fmt::format("{:.0f}%", seconds / total * 100) : "",
                    tightest && stage.record.name == analysis.bottleneck.stage ? kMark : ""});
  }
  return rows;
}

}  // namespace

std::string limit_label(const Limit& limit, const Analysis& analysis) {
  if (limit.kind == LimitKind::cores) {
    return counted(limit.capacity, "core");
  }
  if (limit.kind == LimitKind::serial && limit.resource == "network") {
    return "bandwidth";
  }
  if (analysis.script && limit.resource != "gpu") {
    return analysis.stages[limit.stages.back()].record.batch ? "main process"
                                                             : counted(limit.capacity, "worker");
  }
  const bool workers_bound_it = limit.resource != "gpu" && limit.resource != "pcie";
  return limit.kind == LimitKind::lane && workers_bound_it
             ? counted(limit.threads(analysis.stages), "thread")
             : resource_label(limit);
}

double rate_to_show(const Limit& limit, const Analysis& analysis) {
  return std::max(limit.items_per_second, analysis.bounded().items_per_second);
}

std::vector<const Limit*> limits_to_show(const Analysis& analysis) {
  constexpr double kFar = 20;
  std::vector<const Limit*> shown;
  std::set<std::size_t> stages_seen;
  for (const Limit& limit : analysis.limits) {
    const std::size_t seen = stages_seen.size();
    stages_seen.insert(limit.stages.begin(), limit.stages.end());
    if (stages_seen.size() > seen || limit.resource == "gpu" ||
        limit.items_per_second < kFar * analysis.limits.front().items_per_second) {
      shown.push_back(&limit);
    }
  }
  return shown;
}

std::string parts_view(const Analysis& analysis, const Style& style) {
  constexpr std::size_t kWidestName = 44;
  const StageCost& stage = analysis.stages[analysis.limits.front().largest_user(analysis.stages)];
  std::vector<Cells> rows{{"inside " + clipped(stage.record.name, kWidestName) + ", on one worker",
                           "per " + analysis.item()}};
  for (const Part& part : stage.parts()) {
    rows.push_back({clipped(part.name, kWidestName),
                    fmt::format("{:.3f} ms", stage.seconds_in(part.name) * 1e3),
                    fmt::format("{:.0f}%", part.share * 100)});
  }
  return rows.size() == 1 ? "" : labelled_table(rows, "lrr", style);
}

std::string funnel_view(const Analysis& analysis, const Style& style) {
  constexpr std::size_t kBarWidth = 12;
  const std::vector<const Limit*> limits = limits_to_show(analysis);
  const double widest =
      std::min(rate_to_show(*limits.back(), analysis), 8 * rate_to_show(*limits.front(), analysis));
  std::vector<Cells> rows{{"limit", analysis.unit(), "", "stage", "per " + analysis.item()}};
  const Limit* above = nullptr;
  for (const Limit* limit : limits) {
    const double rate = rate_to_show(*limit, analysis);
    Cells lead{limit_label(*limit, analysis), rate_text(rate), bar(rate / widest, kBarWidth)};
    const bool repeats = above != nullptr && above->stages == limit->stages &&
                         limit->stages.size() > 2 && above->resource == "cpu" &&
                         limit->resource == "cpu";
    for (const Cells& cells :
         repeats ? std::vector(1, Cells{"the same"}) : stage_cells(*limit, analysis)) {
      rows.push_back(std::exchange(lead, Cells(3)));
      rows.back().insert(rows.back().end(), cells.begin(), cells.end());
    }
    above = limit;
  }
  std::string text;
  for (const std::string& line : table(rows, "lrllrrl")) {
    if (text.empty()) {
      text = style.dim(line) + '\n';
    } else {
      text += (line.ends_with(kMark) ? style.alert(line) : line) + '\n';
    }
  }
  return text;
}

}  // namespace funnel
