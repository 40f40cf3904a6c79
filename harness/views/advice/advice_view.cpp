#include "views/advice/advice_view.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "results/result/knee.hpp"
#include "views/advice/sections.hpp"
#include "views/script/script_figures.hpp"
#include "views/sweep/setup.hpp"
#include "views/sweep/verdict.hpp"

namespace funnel::reporting {

namespace {

std::string costly_items_text(const Advice& advice) {
  constexpr double kFarCostlier = 10;
  if (!advice.items || advice.items->costliest.empty()) {
    return "";
  }
  const ItemSurvey& items = *advice.items;
  std::vector<std::string> named;
  for (const CostlyItem& item : items.costliest) {
    if (item.seconds > kFarCostlier * items.median_seconds) {
      named.push_back(fmt::format("{} ({})", item.name, span_text(item.seconds)));
    }
  }
  if (named.empty()) {
    return "";
  }
  return fmt::format(
      "Of {} timed alone, the median takes {}. Far costlier, and likely to stall a batch: {}.",
      counted(static_cast<double>(items.items), "item"), span_text(items.median_seconds),
      listed(named));
}

std::string sustained_text(const Advice& advice) {
  if (!advice.sustained) {
    return "";
  }
  const SustainedRead& read = *advice.sustained;
  const std::string doubt =
      read.confirmed ? "" : " The reads could not be confirmed to come from storage.";
  if (!read.drop_after_seconds) {
    return fmt::format(
        "Storage read {}/s for {}, with no lasting drop. A burst credit may last longer.{}",
        bytes_text(read.last_bytes_per_second), span_text(read.seconds), doubt);
  }
  return fmt::format(
      "Storage slowed down after {}, from {}/s to a sustained {}/s. Plan with the second.{}",
      span_text(*read.drop_after_seconds), bytes_text(read.first_bytes_per_second),
      bytes_text(read.last_bytes_per_second), doubt);
}

// What a sweep's answer has, and the advice has not said.
Blocks rest_of_sweep(const Result& result, const Costs& costs, const std::string& remedy) {
  if (best_by_workload(result) != std::vector{result.advice->point}) {
    return {sweep_answer(result, costs)};
  }
  const PointResult& point = result.points[result.advice->point];
  return {sentences(remarks_on_rate(point, result)), Paragraph{remedy},
          evidence_section(point, result), points_overview(result)};
}

}  // namespace

bool has_advice(const Result& result) {
  return result.advice && result.advice->point < result.points.size() &&
         result.points[result.advice->point].analysis;
}

Section advice_answer(const Result& result, const Costs& costs) {
  if (loads_server(result)) {
    return sweep_answer(result, costs);
  }
  const Advice& advice = *result.advice;
  const PointResult& point = result.points[advice.point];
  const Analysis& analysis = *point.analysis;
  const std::string remedy = remedy_text(point, result);
  // Elsewhere the trials say more than the remedy does.
  const bool needs_remedy = analysis.script || analysis.bottleneck.resource == "network";
  const Section reasons{
      "Why",
      {sentences({needs_remedy ? remedy : "", proof_text(result), costly_items_text(advice),
                  sustained_text(advice), units_text(analysis)})}};
  return group(
      {verdict_section(result, advice.point, costs), fixes_section(result), reasons,
       analysis.script ? recorded_steps_section(*analysis.script) : Section{},
       sizing_section(result),
       page_only("The evidence", rest_of_sweep(result, costs, needs_remedy ? "" : remedy))});
}

}  // namespace funnel::reporting

namespace funnel {

std::string advice_view(const Result& result, const Style& style) {
  return text_of(reporting::group({reporting::setup_with_cautions(result, {result.advice->point}),
                                   reporting::advice_answer(result)}),
                 style);
}

}  // namespace funnel
