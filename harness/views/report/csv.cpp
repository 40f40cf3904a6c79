#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "experiment/compare/standings.hpp"
#include "views/compare/subject.hpp"
#include "views/document/escapes.hpp"
#include "views/report/report.hpp"

namespace funnel::reporting {

namespace {

// Each is a column's name and its cell, as written.
using Record = std::vector<std::pair<std::string, std::string>>;

std::string number_cell(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::format("{:.7g}", *number) : "";
}

std::string text_cell(const std::string& text) { return text.empty() ? "" : csv_escaped(text); }

std::string param_cell(const Params& params, const std::string& key) {
  const auto found = params.find(key);
  if (found == params.end()) {
    return "";
  }
  const std::string text = to_text(found->second);
  return std::holds_alternative<std::string>(found->second) ? text_cell(text) : text;
}

std::string ids_cell(const std::vector<Warning>& warnings) {
  std::set<std::string> ids;
  std::ranges::transform(warnings, std::inserter(ids, ids.end()), &Warning::id);
  return text_cell(join({ids.begin(), ids.end()}, " "));
}

std::map<std::string, std::string> forecast_cells(const Forecast& forecast, bool emulated) {
  return {{"emulated", fmt::format("{}", emulated || forecast.emulated)},
          {"predicted_items_per_second", number_cell(forecast.items_per_second)},
          {"bottleneck", text_cell(forecast.bottleneck.stage)},
          {"bottleneck_resource", text_cell(forecast.bottleneck.resource)},
          {"bottleneck_emulated", fmt::format("{}", forecast.emulated)},
          {"tied_with", text_cell(join(forecast.bottleneck.tied_with, " "))}};
}

Record figures_record(const Subject& subject, std::size_t index) {
  const PointResult& point = subject.result.points[index];
  const Analysis none;
  const Analysis& analysis = point.analysis ? *point.analysis : none;
  const Standing standing = point.analysis && !subject.result.plain_benchmarks
                                ? standing_of(*subject.side, subject.side->points[index])
                                : Standing{};
  const bool explained = analysis.is_explained();
  std::vector<Warning> warnings = subject.run_warnings;
  warnings.insert(warnings.end(), analysis.warnings.begin(), analysis.warnings.end());
  const auto flag = [](bool known, bool value) { return known ? fmt::format("{}", value) : ""; };
  const Throughput& rate = point.counted_items ? *point.counted_items : analysis.measured;
  const char* plain_item = point.counted_items ? "item" : "iteration";
  Record record{
      {"best", flag(!subject.best.empty(), std::ranges::count(subject.best, index) > 0)},
      {"emulated", flag(true, analysis.emulated())},
      {"item", text_cell(subject.result.plain_benchmarks ? plain_item : analysis.item())},
      {"items_per_second", number_cell(rate.items_per_second)},
      {"low", number_cell(rate.low)},
      {"high", number_cell(rate.high)},
      {"runs", std::to_string(point.runs.size())},
      {"rounds", std::to_string(analysis.measured.rounds)},
      {"predicted_items_per_second", analysis.predicted > 0 ? number_cell(analysis.predicted) : ""},
      {"bottleneck", text_cell(analysis.bottleneck.stage)},
      {"bottleneck_resource", text_cell(analysis.bottleneck.resource)},
      {"bottleneck_emulated", flag(explained, explained && analysis.rate_is_emulated())},
      {"tied_with", text_cell(join(analysis.bottleneck.tied_with, " "))},
      {"usd_per_hour", number_cell(subject.side->price)},
      {"usd_per_million", number_cell(standing.cost_per_million)},
      {"usd_per_epoch", number_cell(standing.cost_per_epoch)},
      {"warnings", ids_cell(warnings)},
      {"ranks", analysis.scaling ? std::to_string(analysis.ranks.size()) : ""},
      {"paced_items_per_second",
       analysis.scaling ? number_cell(analysis.scaling->paced.items_per_second) : ""}};
  if (!point.analysis) {
    std::map<std::string, std::string> known;
    if (point.forecast) {
      known = forecast_cells(*point.forecast, subject.emulated());
    }
    for (auto& [name, cell] : record) {
      cell = name == "warnings" ? cell : known[name];
    }
  }
  return record;
}

std::string csv_line(const Record& record, bool names) {
  std::vector<std::string> cells;
  for (const auto& [name, cell] : record) {
    cells.push_back(names ? csv_escaped(name) : cell);
  }
  return join(cells, ",") + "\r\n";
}

// The parameters come last, so that the other columns keep their places.
Record record_of(const Subject& subject, std::size_t index, const std::string& caveats,
                 const std::set<std::string>& keys) {
  const PointResult& point = subject.result.points[index];
  Record record{{"label", text_cell(subject.side->label)}, {"status", status_of(point)}};
  std::ranges::move(figures_record(subject, index), std::back_inserter(record));
  record.emplace_back("caveats", caveats);
  record.emplace_back("error", point.failure ? text_cell(point.failure->message) : "");
  for (const std::string& key : keys) {
    record.emplace_back(key, param_cell(point.params, key));
  }
  return record;
}

}  // namespace

std::string csv_of(const Outcome& outcome) {
  const std::span<const Side> sides = outcome.sides;
  const std::vector<Subject> subjects(sides.begin(), sides.end());
  std::set<std::string> keys;
  for (const Subject& subject : subjects) {
    for (const PointResult& point : subject.result.points) {
      for (const auto& [key, value] : point.params) {
        keys.insert(key);
      }
    }
  }
  const std::string caveats = ids_cell(outcome.caveats);
  // A point that was not run gives the names, so that a file without points has them too.
  Subject blank = subjects.front();
  blank.result.points.assign(1, {});
  std::string text = csv_line(record_of(blank, 0, "", keys), true);
  for (const Subject& subject : subjects) {
    for (std::size_t index = 0; index < subject.result.points.size(); ++index) {
      text += csv_line(record_of(subject, index, caveats, keys), false);
    }
  }
  return text;
}

}  // namespace funnel::reporting
