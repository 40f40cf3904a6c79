#include "results/file/benchmark_reader.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/analysis/statistics.hpp"

namespace funnel {

namespace {

// One figure of a benchmark, from each of its rows.
struct Repetitions {
  std::vector<double> repetitions;
  std::map<std::string, double> aggregates;

  void add(const std::string& aggregate, double value) {
    (aggregate.empty() ? repetitions.emplace_back() : aggregates[aggregate]) = value;
  }
  [[nodiscard]] double mean() const {
    const auto given = aggregates.find(aggregates.contains("mean") ? "mean" : "median");
    return !repetitions.empty()        ? mean_of(repetitions)
           : given == aggregates.end() ? 0
                                       : given->second;
  }
  // That rate, with this series' spread. Repetitions share a process and a moment, as rounds do.
  [[nodiscard]] Throughput throughput(double rate, std::size_t aggregated) const {
    const bool raw = !repetitions.empty();
    Throughput result{.items_per_second = rate, .rounds = raw ? repetitions.size() : aggregated};
    if (result.rounds > 1 && (raw || aggregates.contains("stddev"))) {
      const auto count = static_cast<double>(result.rounds);
      const double deviation = raw ? std::sqrt(variance_of(repetitions)) : aggregates.at("stddev");
      result.set_margin(
          std::min(student_t(count - 1) * deviation / mean() / std::sqrt(count), 20.0));
    }
    return result;
  }
};

struct Rows {
  std::string name;
  Repetitions seconds;  // per iteration
  Repetitions items_per_second;
  std::size_t aggregated = 0;
  std::string error;
  bool skipped = false;
};

struct RowName {
  std::string benchmark;
  std::string aggregate;
};

// Before version 1.5, only a suffix marked an aggregate. Means came with deviations, which tells
// them from a benchmark whose own name ends so.
RowName name_of_row(const Field& row, const std::set<std::string>& all_names) {
  const std::string name = row["name"].required().text();
  const std::size_t underscore = name.rfind('_');
  const std::string stem = name.substr(0, underscore);
  const std::string suffix = underscore == std::string::npos ? "" : name.substr(underscore + 1);
  if (row["run_type"].text() == "aggregate") {
    return {row["run_name"].is_set() ? row["run_name"].text() : stem,
            row["aggregate_name"].is_set() ? row["aggregate_name"].text() : suffix};
  }
  const bool is_statistic = suffix == "mean" || suffix == "median" || suffix == "stddev" ||
                            suffix == "cv" || suffix == "BigO" || suffix == "RMS";
  const bool has_partner =
      all_names.contains(stem + "_stddev") || all_names.contains(stem + "_RMS");
  return !row["run_type"].is_set() && is_statistic && has_partner ? RowName{stem, suffix}
                                                                  : RowName{name, ""};
}

double seconds_in_row(const Field& row) {
  static const std::map<std::string, double> units{
      {"", 1e-9}, {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto unit = units.find(row["time_unit"].text());
  if (unit == units.end()) {
    row["time_unit"].reject("should be ns, us, ms or s");
  }
  return row["real_time"].number() * unit->second;
}

void add_row(const Field& row, const std::string& aggregate, Rows& rows) {
  if (row["error_occurred"].flag()) {
    rows.error = row["error_message"].is_set() ? row["error_message"].text() : "it had an error";
  } else if (row["skipped"].flag()) {
    rows.skipped = true;
  } else {
    rows.seconds.add(aggregate, seconds_in_row(row));
    if (const std::optional<double> items = row["items_per_second"].maybe_number()) {
      rows.items_per_second.add(aggregate, *items);
    }
    // Old files do not say how many. A low guess gives a wide interval.
    rows.aggregated = aggregate.empty() ? rows.aggregated
                                        : row["repetitions"].maybe_whole<std::size_t>().value_or(3);
  }
}

PointResult point_of(const Rows& rows) {
  PointResult point;
  point.params = point.workload = {{kBenchmarkName, rows.name}};
  const double mean = rows.seconds.mean();
  if (rows.skipped && rows.error.empty()) {
    return point;
  }
  const auto is_unusable = [](double seconds) { return seconds < 1e-30 || seconds > 1e30; };
  if (!rows.error.empty() || is_unusable(mean) ||
      std::ranges::any_of(rows.seconds.repetitions, is_unusable)) {
    point.failure = {rows.error.empty() ? "its time is zero or not a finite number" : rows.error};
    return point;
  }
  point.analysis.emplace().measured = rows.seconds.throughput(1 / mean, rows.aggregated);
  if (const double items = rows.items_per_second.mean(); items > 0) {
    point.counted_items = rows.items_per_second.throughput(items, rows.aggregated);
  }
  return point;
}

}  // namespace

Result read_plain_benchmarks(const Field& root) {
  const Field list = root["benchmarks"];
  std::set<std::string> all_names;
  for (const Field& row : list.elements()) {
    all_names.insert(row["name"].text());
  }
  std::vector<Rows> benchmarks;
  std::map<std::string, std::size_t> places;
  for (const Field& row : list.elements()) {
    const auto [name, aggregate] = name_of_row(row, all_names);
    // A fit of complexity is no time.
    if (aggregate == "BigO" || aggregate == "RMS") {
      continue;
    }
    const auto [place, is_new] = places.try_emplace(name, benchmarks.size());
    if (is_new) {
      benchmarks.push_back({.name = name});
    }
    add_row(row, aggregate, benchmarks[place->second]);
  }

  Result result;
  const Field context = root["context"];
  result.config = "{}";
  result.context = context.dumped();
  result.machine.hostname = context["host_name"].text();
  result.machine.host_cpus = context["num_cpus"].whole<int>();
  result.complete = result.plain_benchmarks = true;
  result.planned_points = benchmarks.size();
  std::ranges::transform(benchmarks, std::back_inserter(result.points), point_of);
  return result;
}

}  // namespace funnel
