#include "results/file/result_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "results/file/gbench.hpp"
#include "results/file/result_keys.hpp"
#include "results/file/rows.hpp"
#include "results/file/secrets.hpp"
#include "results/result/knee.hpp"
#include "results/result/warnings.hpp"

namespace funnel {

namespace {

void machine_keys(Keys& keys, Machine& machine) {
  keys("usable_cores", machine.usable_cores, kExact);
  keys("affinity_cpus", machine.affinity_cpus);
  keys("physical_cores", machine.physical_cores, kNullIfEmpty);
  keys("host_cpus", machine.host_cpus);
  keys("cpu_quota", machine.cpu_quota, kExact);
  keys("cpu_model", machine.cpu_model, kNullIfEmpty);
  keys("memory_bytes", machine.memory_bytes, kNullIfEmpty);
  keys("available_bytes", machine.available_bytes, kNullIfEmpty);
  keys("hostname", machine.hostname);
  keys("instance_type", machine.instance_type, kNullIfEmpty);
  keys("kernel", machine.kernel);
  keys("boot_id", machine.boot_id, kNullIfEmpty);
}

void version_keys(Keys& keys, Result& result) {
  double schema = kSchemaVersion;
  keys("schema_version", schema, kRequired | kExact);
  keys.require(
      schema <= kSchemaVersion, "schema_version",
      fmt::format("is {:g}, so a newer Funnel wrote the file. This one reads up to {}: upgrade it",
                  schema, kSchemaVersion));
  keys.require(schema >= 1, "schema_version",
               fmt::format("is {:g}, which no Funnel writes", schema));
  keys("version", result.version);
  keys("compiler", result.compiler);
  keys("method", result.method);
}

// The file has one list of item times. If advise timed the items, they are those of its point.
void shared_item_times_keys(Keys& keys, Result& result) {
  DatasetSummary& dataset = result.dataset;
  std::optional<Advice>& advice = result.advice;
  if (advice && (advice->items || keys.reading())) {
    dataset.item_times = advice->items;
    dataset.timed_point = advice->point;
  }
  keys.nested("item_times", dataset.item_times, [&](Keys& own, ItemSurvey& survey) {
    item_times_keys(own, survey, dataset.timed_point);
  });
  if (advice && dataset.timed_point == advice->point) {
    advice->items = dataset.item_times;
  }
}

// `warnings` are the run's own, and those that follow from its points and its dataset.
void result_keys(Keys& keys, Result& result, std::vector<Warning>& warnings) {
  version_keys(keys, result);
  keys("label", result.label);
  keys("price_per_hour", result.price_per_hour, kExact | kPositive);
  keys("complete", result.complete);
  keys("planned_points", result.planned_points);
  keys("repeat", result.repeat);
  keys("command", result.command);
  keys.derived("config", [&] { return Json::parse(result.config); });
  keys.nested("machine", result.machine, machine_keys);
  keys("launcher", result.launcher, kNullIfEmpty);
  std::size_t index = 0;
  keys.nested("ranks", result.ranks, [&](Keys& own, Rank& rank) {
    own.derived("rank", [&] { return index++; });
    own("local_rank", rank.local_rank);
    own("cpus", rank.cpus);
    own("cores", rank.cores, kExact);
    own("gpu", rank.gpu, kNullIfEmpty);
    own.nested("machine", rank.machine, machine_keys);
  });
  keys.nested("dataset", result.dataset, dataset_keys);
  keys.nested("traffic", result.traffic, [](Keys& own, Traffic& traffic) {
    own("requests", traffic.requests);
    own("retries", traffic.retries);
    own("bytes", traffic.bytes);
  });
  keys.nested("warnings", warnings, warning_keys);
  keys.derived("best_by_workload", [&] { return best_by_workload(result); });
  if (loads_server(result)) {
    keys.derived("knees", [&] { return knees_of(result); });
  }
  keys.require(keys.has("points"), "points", "is missing");
  std::set<Params> seen;
  keys.nested("points", result.points, [&](Keys& own, PointResult& point) {
    point_keys(own, point, result);
    own.require(seen.insert(point.params).second, "params", "are the same as an earlier point's");
  });
  if (keys.present(result.advice, "advice")) {
    advice_keys(keys, *result.advice, result.method == kScriptMethod);
    keys.require(result.advice->point < result.points.size(), "advised_point",
                 "is not one of the points");
  }
  shared_item_times_keys(keys, result);
}

}  // namespace

std::string result_json(const Result& result) {
  // The descriptions serve for reading too, so they change what they are given.
  Result copy = result;
  std::vector<Warning> warnings = warnings_of(result);
  Keys keys;
  result_keys(keys, copy, warnings);
  Json funnel = keys.take();
  remove_secrets_from_result(funnel);
  // The rows are named after the parameters.
  copy.points = result.points;
  for (std::size_t index = 0; index < copy.points.size(); ++index) {
    copy.points[index].params = funnel["points"][index]["params"].get<Params>();
  }
  return dump({{"context", Json::parse(result.context)},
               {"funnel", std::move(funnel)},
               {"benchmarks", benchmark_rows(series_of(copy))}},
              1) +
         "\n";
}

Result read_funnel_result(const Field& root) {
  const Field funnel = root["funnel"];
  Result result{.method = kFirstMethod};
  std::vector<Warning> warnings;
  Keys keys(funnel);
  result_keys(keys, result, warnings);
  result.config = funnel["config"].dumped();
  result.context = root["context"].dumped();
  result.repeat = std::max(result.repeat, 1);
  result.planned_points = std::max(result.planned_points, result.points.size());

  const std::vector<Warning> derived = warnings_of(result);
  for (Warning& warning : warnings) {
    if (std::ranges::count(derived, warning.id, &Warning::id) == 0) {
      result.run_warnings.push_back(std::move(warning));
    }
  }
  return result;
}

std::string current_context() { return dump(benchmark_context()); }

}  // namespace funnel
