#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "result/result_json.hpp"
#include "result/warnings.hpp"
#include "stored/readers.hpp"

namespace funnel {

namespace {

Machine read_stored_machine(const Field& field) {
  Machine machine;
  machine.hostname = field["hostname"].text();
  machine.instance_type = field["instance_type"].text();
  machine.cpu_model = field["cpu_model"].text();
  machine.kernel = field["kernel"].text();
  machine.boot_id = field["boot_id"].text();
  machine.host_cpus = field["host_cpus"].whole<int>();
  machine.affinity_cpus = field["affinity_cpus"].whole<int>();
  machine.physical_cores = field["physical_cores"].whole<int>();
  machine.cpu_quota = field["cpu_quota"].maybe_number();
  machine.usable_cores = field["usable_cores"].number();
  machine.memory_bytes = field["memory_bytes"].whole<std::uint64_t>();
  machine.available_bytes = field["available_bytes"].whole<std::uint64_t>();
  return machine;
}

Rank read_stored_rank(const Field& field) {
  Rank rank;
  rank.machine = read_stored_machine(field["machine"]);
  rank.local_rank = field["local_rank"].whole<int>();
  rank.cpus = field["cpus"].text();
  rank.cores = field["cores"].number();
  rank.gpu = field["gpu"].text();
  return rank;
}

DatasetSummary read_dataset(const Field& field) {
  DatasetSummary dataset;
  if (field["items"].number() > 0) {
    DatasetInfo& info = dataset.info.emplace();
    info.items = field["items"].whole<std::uint64_t>();
    info.total_bytes = field["total_bytes"].whole<std::uint64_t>();
    info.median_bytes = field["median_bytes"].whole<std::uint64_t>();
    info.median_width = field["median_width"].whole<std::uint32_t>();
    info.median_height = field["median_height"].whole<std::uint32_t>();
    info.fingerprint = field["fingerprint"].text();
  }
  if (field["path"].is_set()) {
    dataset.path = field["path"].text();
  }
  dataset.synthetic = field["synthetic"].flag();
  if (const Field storage = field["storage"]; storage.is_set()) {
    dataset.storage = {storage["file_system"].text(), storage["kind"].text(),
                       storage["model"].text()};
  }
  const Field skipped = field["skipped"];
  for (const Field& item : skipped.elements()) {
    dataset.skipped.push_back({item["path"].text(), item["stage"].text(), item["reason"].text()});
  }
  return dataset;
}

void check_schema(const Field& version) {
  if (version.required().number() > kSchemaVersion) {
    version.reject(fmt::format(
        "is {:g}, so a newer Funnel wrote the file. This one reads up to {}: upgrade it",
        version.number(), kSchemaVersion));
  }
  if (version.whole<int>() == 0) {
    version.reject("is 0, which no Funnel writes");
  }
}

}  // namespace

Result read_funnel_result(const Field& root) {
  const Field funnel = root["funnel"];
  check_schema(funnel["schema_version"]);
  Result result;
  result.version = funnel["version"].text();
  result.compiler = funnel["compiler"].text();
  result.method = funnel["method"].is_set() ? funnel["method"].text() : kFirstMethod;
  result.label = funnel["label"].text();
  if (funnel["price_per_hour"].is_set()) {
    result.price_per_hour = funnel["price_per_hour"].positive();
  }
  result.command = funnel["command"].texts();
  result.config = funnel["config"].dumped();
  result.context = root["context"].dumped();
  result.machine = read_stored_machine(funnel["machine"]);
  result.launcher = funnel["launcher"].text();
  const Field ranks = funnel["ranks"];
  std::ranges::transform(ranks.elements(), std::back_inserter(result.ranks), read_stored_rank);
  result.dataset = read_dataset(funnel["dataset"]);
  read_profile(funnel, result.dataset);
  result.repeat = std::max(1, funnel["repeat"].whole<int>());
  result.complete = funnel["complete"].flag();

  const Field points = funnel["points"];
  std::set<Params> seen;
  for (const Field& point : points.required().elements()) {
    result.points.push_back(read_point(point));
    if (const std::optional<Analysis>& analysis = result.points.back().analysis;
        analysis && analysis->ranks.size() > result.ranks.size()) {
      point["ranks"].reject("has more ranks than the run");
    }
    if (!seen.insert(result.points.back().params).second) {
      point.reject("has the same params as an earlier point");
    }
  }
  result.planned_points =
      std::max(funnel["planned_points"].whole<std::size_t>(), result.points.size());

  if (funnel["advice"].is_set()) {
    result.advice = read_advice(funnel);
    if (result.advice->point >= result.points.size()) {
      funnel["advised_point"].reject("is not one of the points");
    }
  }

  // The file's list also holds those that follow from its points and its dataset.
  const std::vector<Warning> derived = warnings_of(result);
  for (Warning& warning : read_warnings(funnel["warnings"])) {
    if (std::ranges::count(derived, warning.id, &Warning::id) == 0) {
      result.run_warnings.push_back(std::move(warning));
    }
  }
  return result;
}

}  // namespace funnel
