#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/compare/standings.hpp"
#include "views/report/figures.hpp"
#include "views/report/phrases.hpp"
#include "views/report/script_section.hpp"
#include "views/report/sections.hpp"
#include "views/terminal/grid_view.hpp"
#include "views/terminal/network_view.hpp"
#include "views/terminal/ranks_view.hpp"
#include "views/terminal/setup_view.hpp"
#include "views/terminal/verdict_view.hpp"

namespace funnel::reporting {

namespace {

std::string sentences(std::vector<std::string> all) {
  std::erase(all, "");
  return join(all, " ");
}

KeyFigures key_figures(const Subject& subject, const PointResult& point) {
  const Analysis& analysis = *point.analysis;
  const Throughput& measured = analysis.measured;
  const auto rivals =
      std::ranges::count(subject.result.points, point.workload, &PointResult::workload);
  const std::string settings = settings_text(point);
  KeyFigures figures{
      {fmt::format("{}{}{}", rivals > 1 ? "Best" : "Measured",
                   settings.empty() ? "" : " at " + settings, analysis.emulation_mark()),
       rate_text(measured.items_per_second) + " " + analysis.unit(),
       measured.margin ? "95% interval " + interval_text(measured) : "no interval"}};
  if (analysis.predicted > 0) {
    figures.push_back(
        {"Predicted from the stages alone", rate_text(analysis.predicted) + " " + analysis.unit(),
         fmt::format("{:+.1f}% from the measurement", analysis.prediction_error() * 100)});
  }
  if (analysis.scaling) {
    figures.push_back({"At the slowest rank's pace",
                       rate_text(analysis.scaling->paced.items_per_second) + " " + analysis.unit(),
                       "the most that synchronous training gets"});
  }
  std::ranges::copy(cost_figures(subject, point), std::back_inserter(figures));
  return figures;
}

void add_workload(const Subject& subject, const PointResult& best, Section& section) {
  const Result& result = subject.result;
  const Analysis& analysis = *best.analysis;
  std::vector<Block>& blocks = section.blocks;
  const bool explained = analysis.is_explained();
  blocks.emplace_back(Headline{
      explained
          ? sentences({"Slowest stage: " + slowest_text(analysis) + ".", gpu_wait_text(analysis)})
          : "The result has a rate, but names no slowest stage."});
  blocks.emplace_back(key_figures(subject, best));
  if (analysis.scaling) {
    blocks.emplace_back(
        Paragraph{sentences({pace_text(analysis, result), efficiency_text(analysis)})});
    blocks.emplace_back(ranks_figure(best, result));
  }
  if (explained) {
    blocks.emplace_back(Paragraph{
        sentences({explained_rank_text(analysis, result), units_text(analysis), part_text(analysis),
                   remedy_text(best, result), doubt_text(best, result, "its best")})});
    blocks.emplace_back(funnel_figure(best));
    blocks.emplace_back(Paragraph{cache_text(analysis, result)});
  }
  if (std::optional<Figure> threads = threads_figure(best, result)) {
    blocks.emplace_back(std::move(*threads));
  }
  if (explained) {
    blocks.emplace_back(time_figure(best));
  }
  if (analysis.script) {
    add_script(*analysis.script, section);
  }
}

std::string overall_verdict(const Subject& subject) {
  constexpr std::size_t kMostNamed = 3;
  std::map<std::string, std::size_t> counts;
  for (const std::size_t index : subject.best) {
    const std::string slowest = slowest_if_known(*subject.result.points[index].analysis);
    ++counts[slowest.empty() ? "unknown" : slowest];
  }
  if (counts.size() == 1) {
    return fmt::format("Slowest stage in all {} workloads: {}.", subject.best.size(),
                       counts.begin()->first);
  }
  std::vector<std::string> parts;
  if (subject.best.size() <= kMostNamed && !counts.contains("unknown")) {
    for (const std::size_t index : subject.best) {
      const PointResult& point = subject.result.points[index];
      parts.push_back(fmt::format("Slowest{}: {}.",
                                  at_text(distinguishing(point.workload, subject.result)),
                                  slowest_text(*point.analysis)));
    }
    return join(parts, " ");
  }
  std::vector<std::pair<std::string, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
  std::size_t left = subject.best.size();
  for (const auto& [slowest, count] :
       std::span(ranked).first(std::min(ranked.size(), kMostNamed))) {
    parts.push_back(fmt::format("{} in {}{}", slowest, count,
                                parts.empty() ? fmt::format(" of {} workloads", left) : ""));
    left -= count;
  }
  return fmt::format("Slowest stage: {}{}.", join(parts, "; "),
                     left > 0 ? fmt::format("; others in {}", left) : "");
}

Table workloads_table(const Subject& subject) {
  Table table{
      {"workload", "best " + subject.unit(), "slowest", "95% interval", "at", "per million"},
      "lrlrlr"};
  for (const std::size_t index : subject.best) {
    const PointResult& point = subject.result.points[index];
    const KeyFigures costs = cost_figures(subject, point);
    table.rows.push_back(
        {params_text(distinguishing(point.workload, subject.result)),
         measured_text(*point.analysis), slowest_if_known(*point.analysis),
         interval_text(point.analysis->measured), settings_text(point),
         costs.empty() ? "" : costs.front().value + point.analysis->emulation_mark()});
  }
  table.drop_empty_columns();
  return table;
}

// The one with the lowest rate is open.
void add_workloads(const Subject& subject, Section& section) {
  const PointResult* leading = subject.leading();
  std::vector<const PointResult*> drawn{leading};
  for (const std::size_t index : subject.best) {
    if (const PointResult* point = &subject.result.points[index];
        point != leading && drawn.size() < kMostWorkloadsDrawn) {
      drawn.push_back(point);
    }
  }
  for (const PointResult* point : drawn) {
    Section inner{.heading = (point == leading ? "The lowest rate: " : "Workload: ") +
                             params_text(distinguishing(point->workload, subject.result)),
                  .folded = point != leading};
    add_workload(subject, *point, inner);
    section.sections.push_back(std::move(inner));
  }
}

}  // namespace

KeyFigures cost_figures(const Subject& subject, const PointResult& point) {
  const Side& side = *subject.side;
  const Standing standing = standing_of(side, side.points[&point - subject.result.points.data()]);
  if (!standing.cost_per_million) {
    return {};
  }
  return {
      {fmt::format("Per million {}s{}", point.analysis->item(), point.analysis->emulation_mark()),
       dollars_text(*standing.cost_per_million),
       fmt::format("at {} an hour{}", dollars_text(*side.price),
                   standing.has_notable_epoch()
                       ? "; " + dollars_text(*standing.cost_per_epoch) + " an epoch"
                       : "")}};
}

void add_setup(const Subject& subject, Section& section) {
  const Result& result = subject.result;
  std::vector<std::string> lines;
  if (result.plain_benchmarks) {
    lines = {"A plain Google Benchmark file: it has times, but no stages."};
  } else if (!subject.best.empty()) {
    lines = {input_text(result, subject.best) + ".", loader_caveats_text(result, subject.best),
             launch_text(result), model_text(result, subject.best)};
  }
  if (const std::size_t files = subject.side->files.size(); files > 1) {
    lines.push_back(fmt::format(
        "Rates are pooled from {} files; a point's stages{} are those of its most typical one.",
        files, result.ranks.empty() ? "" : ", ranks and scaling efficiency"));
  } else if (result.repeat > 1 && result.complete) {
    lines.push_back(repeats_text(result));
  }
  lines.push_back(predicted_points_text(result));
  lines.push_back(traffic_text(result.traffic));
  section.blocks.emplace_back(Paragraph{sentences(lines)});
}

void add_findings(const Subject& subject, Section& section) {
  if (subject.result.plain_benchmarks) {
    return;
  }
  if (subject.best.empty()) {
    section.blocks.emplace_back(Headline{"No point was measured."});
    return;
  }
  const bool several = subject.best.size() > 1;
  if (several) {
    section.blocks.emplace_back(Headline{overall_verdict(subject)});
  } else {
    add_workload(subject, *subject.leading(), section);
  }
  if (std::optional<Figure> map = heat_map(subject)) {
    section.blocks.emplace_back(std::move(*map));
  }
  if (several) {
    add_workloads(subject, section);
    if (subject.best.size() > kMostWorkloadsDrawn) {
      section.sections.push_back({.heading = fmt::format("All {} workloads", subject.best.size()),
                                  .folded = true,
                                  .blocks = {workloads_table(subject)}});
    } else {
      section.blocks.emplace_back(workloads_table(subject));
    }
  }
}

}  // namespace funnel::reporting
