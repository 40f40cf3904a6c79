#include <algorithm>
#include <cctype>

#include "base/json_writing.hpp"
#include "base/text.hpp"
#include "experiment/compare/differences.hpp"
#include "views/compare/comparison_view.hpp"

namespace funnel {

namespace {

Json rate_json(const PooledPoint& point) {
  Json json{{"params", point.params},
            {"items_per_second", rounded(point.pooled.items_per_second)},
            {"low", rounded(point.pooled.low)},
            {"high", rounded(point.pooled.high)},
            {"runs", point.runs.size()},
            {"slowest_stage", null_if_unknown(point.typical().bottleneck.stage)},
            {"emulated", point.typical().emulated()}};
  if (const std::optional<RequestAnalysis>& requests = point.typical().requests) {
    json["requests"] = {
        {"sent", requests->sent},
        {"failed", requests->failed},
        {"latency_ms",
         {{"p50", rounded(requests->p50 * 1e3)}, {"p99", rounded(requests->p99 * 1e3)}}}};
  }
  return json;
}

Json match_json(const Match& match) {
  return {{"params", match.base->params},
          {"ratio", rounded(match.ratio.value)},
          {"low", rounded(match.interval.low)},
          {"high", rounded(match.interval.high)},
          {"verdict", to_text(match.verdict)},
          {"cause", null_if_unknown(match.cause)},
          {"cause_kind",
           match.cause.empty() ? Json() : Json(match.cause_is_capacity ? "capacity" : "cost")},
          {"measured_ratio", rounded(match.ratio.as_measured)},
          {"drift", rounded(match.ratio.drift)},
          {"base", rate_json(*match.base)},
          {"other", rate_json(*match.other)}};
}

Json left_out_json(const LeftOut& one) {
  Json json{{"label", one.side->label}, {"params", one.point->params}};
  if (one.point->error) {
    json["error"] = *one.point->error;
  }
  return json;
}

Json comparison_json(const Comparison& comparison) {
  return {{"label", comparison.other->label},
          {"changes", comparison.changes},
          {"points", array_of(comparison.points, match_json)},
          {"best", array_of(comparison.best, match_json)},
          {"unmatched", array_of(comparison.unmatched, left_out_json)},
          {"failed", array_of(comparison.failed, left_out_json)},
          {"not_run", array_of(comparison.not_run, left_out_json)}};
}

Json side_json(const Side& side) {
  Json traits = Json::object();
  for (const Trait& trait : traits_of(side.first())) {
    traits[lower_case(replaced(trait.name, " ", "_"))] = trait.value;
  }
  return {{"label", side.label},
          {"files", array_of(side.files, [](const StoredResult& file) { return file.file; })},
          {"price_per_hour", side.price},
          {"machine", traits}};
}

Json winner_json(const std::optional<Winner>& winner) {
  if (!winner) {
    return nullptr;
  }
  return {{"label", winner->side->label},
          {"tied_with", array_of(winner->tied_with, [](const Side* side) { return side->label; })}};
}

Json standings_json(const Standings& standings) {
  const auto entry_json = [](const Standing& entry) {
    Json json{{"label", entry.side->label}};
    json.update(rate_json(*entry.best));
    json["usd_per_million_items"] = rounded(entry.cost_per_million);
    json["usd_per_epoch"] = rounded(entry.cost_per_epoch);
    return json;
  };
  return {{"workload", standings.workload},
          {"best", array_of(standings.entries, entry_json)},
          {"fastest", winner_json(standings.fastest)},
          {"cheapest", winner_json(standings.cheapest)}};
}

Json gate_json(const Gate& gate) {
  const auto finding_json = [](const GateFinding& finding) {
    return Json{{"label", finding.label},
                {"params", finding.params},
                {"reason", finding.reason},
                {"detail", finding.detail}};
  };
  return {{"percent", gate.percent},
          {"passed", gate.passed()},
          {"trips", array_of(gate.trips, finding_json)},
          {"unclear", array_of(gate.doubts, finding_json)}};
}

}  // namespace

std::string outcome_json(const Outcome& outcome) {
  Json json;
  json["base"] = outcome.sides.front().label;
  json["warnings"] = messages_json(outcome.caveats);
  json["instances"] = array_of(outcome.sides, side_json);
  json["workloads"] = array_of(outcome.standings, standings_json);
  json["comparisons"] = array_of(outcome.comparisons, comparison_json);
  json["gate"] = outcome.gate ? gate_json(*outcome.gate) : Json();
  return dump(json, 1) + "\n";
}

}  // namespace funnel
