#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "core/spec/point_spec.hpp"
#include "views/document/bar_chart.hpp"
#include "views/sweep/figures.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

// The three add up to the stage's time. A thread that spins while a device works is the device's.
Bar time_bar(const StageCost& stage, double longest) {
  const double device = std::min(stage.device, stage.wall);
  const double cpu = std::min(stage.cpu, stage.wall - device);
  return {
      .name = stage_name(stage),
      .value = span_beside(longest, stage.wall),
      .pieces = {
          {Fill::solid, cpu}, {Fill::striped, device}, {Fill::hollow, stage.wall - device - cpu}}};
}

void add_time_rows(const StageCost& stage, double longest, Table& numbers) {
  const StageRecord& record = stage.record;
  const bool extrapolated = record.name == kCollate && record.workers > 1;
  numbers.rows.push_back(
      {stage_name(stage), span_beside(longest, stage.wall), span_beside(longest, stage.cpu),
       stage.device > 0 ? span_beside(longest, stage.device) : "", std::to_string(record.workers),
       rate_text(stage.items_per_second) + (extrapolated ? " (extrapolated)" : ""),
       speed_text(stage), record.backend});
  for (const Part& part : stage.parts()) {
    Cells& row = numbers.rows.emplace_back(numbers.head.size());
    row[0] = "↳ " + part.name;
    row[1] = span_beside(longest, stage.seconds_in(part.name));
  }
}

// The named parts of the slowest stage.
Table parts_table(const Analysis& analysis) {
  constexpr std::size_t kWidestName = 44;
  const StageCost& stage = analysis.stages[analysis.limits.front().largest_user(analysis.stages)];
  Table table{{"inside " + clipped(stage.record.name, kWidestName) + ", on one worker",
               "per " + analysis.item(), ""},
              "lrr"};
  for (const Part& part : stage.parts()) {
    table.rows.push_back({clipped(part.name, kWidestName),
                          fmt::format("{:.3f} ms", stage.seconds_in(part.name) * 1e3),
                          fmt::format("{:.0f}%", part.share * 100)});
  }
  return table;
}

}  // namespace

Figure time_figure(const PointResult& point) {
  constexpr std::size_t kMostParts = 8;
  const Analysis& analysis = *point.analysis;
  const double longest = longest_stage(analysis);
  BarChart chart{.legend = {{Fill::solid, "CPU"}, {Fill::hollow, "waiting"}}};
  Table numbers{{"stage", "time", "CPU", "device", "workers", analysis.unit() + " with them",
                 "speed", "back end"},
                "lrrrrrrl"};
  for (const StageCost& stage : analysis.stages) {
    add_time_rows(stage, longest, numbers);
    chart.bars.push_back(time_bar(stage, longest));
    if (stage.record.name != analysis.bottleneck.stage &&
        std::ranges::count(analysis.bottleneck.tied_with, stage.record.name) == 0) {
      continue;
    }
    chart.bars.back().marked = true;
    chart.bars.back().name.insert(0, "▶ ");
    std::vector<Part> parts = stage.parts();
    parts.resize(std::min(parts.size(), kMostParts));
    for (const Part& part : parts) {
      const double seconds = stage.seconds_in(part.name);
      chart.bars.push_back({.name = "↳ " + part.name,
                            .value = span_beside(longest, seconds),
                            .pieces = {{Fill::pale, seconds}}});
    }
  }
  if (std::ranges::any_of(analysis.stages, [](const StageCost& one) { return one.device > 0; })) {
    chart.legend.emplace_back(Fill::striped, analysis.emulated() ? "emulated device" : "device");
  }
  numbers.drop_empty_columns();
  return {.title = fmt::format("Where the time per {} goes", analysis.item()),
          .caption =
              "Each stage alone, on one worker. Stages overlap and have different numbers of "
              "workers, so the longest need not be the slowest.",
          .key = "▶ marks the slowest. Waiting includes the wait for a core.",
          .draw = chart,
          .numbers = numbers,
          .brief = {parts_table(analysis)}};
}

}  // namespace funnel::reporting
