#include "result/result_json.hpp"

#include <cmath>

#include "analysis/gpu_findings.hpp"
#include "gbench/gbench.hpp"
#include "result/dataset_record.hpp"
#include "result/rows.hpp"
#include "result/warnings.hpp"
#include "spec/format.hpp"
#include "util/json_writing.hpp"

namespace funnel {

namespace {

double microseconds(double seconds) { return rounded(seconds * 1e6); }

Json whole_if_possible(double value) {
  const bool is_whole = value == std::floor(value) && std::abs(value) < 1e15;
  return is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json scaled(const std::map<std::string, double>& amounts, double factor) {
  Json object = Json::object();
  for (const auto& [name, amount] : amounts) {
    object[name] = rounded(amount * factor);
  }
  return object;
}

Json machine_json(const Machine& machine) {
  return {{"usable_cores", whole_if_possible(machine.usable_cores)},
          {"affinity_cpus", machine.affinity_cpus},
          {"physical_cores", null_if_unknown(machine.physical_cores)},
          {"host_cpus", machine.host_cpus},
          {"cpu_quota", machine.cpu_quota},
          {"cpu_model", null_if_unknown(machine.cpu_model)},
          {"memory_bytes", null_if_unknown(machine.memory_bytes)},
          {"available_bytes", null_if_unknown(machine.available_bytes)},
          {"hostname", machine.hostname},
          {"instance_type", null_if_unknown(machine.instance_type)},
          {"kernel", machine.kernel},
          {"boot_id", null_if_unknown(machine.boot_id)}};
}

Json storage_json(const Storage& storage) {
  return {{"file_system", storage.file_system},
          {"kind", storage.kind},
          {"model", null_if_unknown(storage.model)}};
}

Json dataset_json(const DatasetSummary& dataset) {
  const DatasetInfo info = dataset.info.value_or(DatasetInfo{});
  return {{"path", dataset.path},
          {"synthetic", dataset.synthetic},
          {"items", info.items},
          {"fingerprint", info.fingerprint},
          {"total_bytes", null_if_unknown(info.total_bytes)},
          {"median_bytes", null_if_unknown(info.median_bytes)},
          {"median_width", null_if_unknown(info.median_width)},
          {"median_height", null_if_unknown(info.median_height)},
          {"profile", profile_json(dataset)},
          {"storage", dataset.storage ? storage_json(*dataset.storage) : Json()},
          {"skipped", array_of(dataset.skipped, [](const SkippedItem& item) {
             return Json{{"path", item.path}, {"reason", item.reason}, {"stage", item.stage}};
           })}};
}

Json stage_json(const StageCost& stage, const Analysis& analysis) {
  const StageRecord& record = stage.record;
  Json json{{"name", record.name},
            {"stage", record.stage},
            {"backend", record.backend},
            {"role", record.source ? "source" : (record.batch ? "batch" : "sample")},
            {"resource", resource_text(record.resource)},
            {"device", record.device},
            {"to_host", record.to_host},
            {"emulated", record.emulated},
            {"lane", record.lane},
            {"workers", record.workers},
            {"inner_threads", record.inner_threads},
            {"items_per_second", rounded(stage.items_per_second)},
            {"wall_us", microseconds(stage.wall)},
            {"cpu_us", microseconds(stage.cpu)},
            {"loaded_cpu_us", microseconds(stage.team_cpu)},
            {"wait_us", microseconds(stage.asleep)},
            {"without_core_us", microseconds(stage.without_core)},
            {"loaded_wait_us", microseconds(stage.team_asleep)},
            {"device_us", null_if_unknown(microseconds(stage.device))},
            {"tflops", rounded(stage.tflops())},
            {"gigabytes_per_second", rounded(stage.gigabytes_per_second())},
            {"counters", scaled(stage.counters, 1)},
            {"parts_us", scaled(stage.part_seconds, 1e6)},
            {"facts", record.facts}};
  if (record.source) {
    json["cache_observed"] = stage.cache_observed;
    for (const std::string cache : {"cold", "warm"}) {
      Json& rate = json[cache + "_items_per_second"];
      if (stage.cache_observed == cache) {
        rate = rounded(stage.items_per_second);
      } else if (analysis.other_cache && analysis.other_cache->cache == cache) {
        rate = rounded(analysis.other_cache->items_per_second);
      }
    }
  }
  return json;
}

Json limit_json(const Limit& limit, const Analysis& analysis) {
  return {
      {"kind", kLimitKinds.at(static_cast<std::size_t>(limit.kind))},
      {"resource", limit.resource},
      {"stages", array_of(limit.stages,
                          [&](std::size_t stage) { return analysis.stages[stage].record.name; })},
      {"capacity", whole_if_possible(limit.capacity)},
      {"efficiency", rounded(limit.efficiency)},
      {"items_per_second", rounded(limit.items_per_second)},
      {"emulated", limit.emulated}};
}

Json gpu_json(const GpuState& gpu) {
  return {{"pci_bus_id", gpu.bus_id},
          {"utilization_percent", rounded(gpu.utilization_percent)},
          {"prior_utilization_percent", gpu.prior_utilization_percent},
          {"sm_clock_mhz", gpu.sm_clock_mhz},
          {"max_sm_clock_mhz", gpu.max_sm_clock_mhz},
          {"memory_clock_mhz", gpu.memory_clock_mhz},
          {"memory_used_bytes", gpu.memory_used_bytes},
          {"memory_total_bytes", gpu.memory_total_bytes},
          {"throttle_reasons", gpu.throttle_bits ? Json(throttle_reasons(gpu)) : Json()},
          {"pcie_generation", gpu.pcie_generation},
          {"pcie_width", gpu.pcie_width},
          {"max_pcie_generation", gpu.max_pcie_generation},
          {"max_pcie_width", gpu.max_pcie_width},
          {"processes", gpu.processes}};
}

Json bottleneck_json(const Bottleneck& bottleneck, bool emulated) {
  Json json{{"stage", bottleneck.stage},
            {"resource", bottleneck.resource},
            {"tied_with", bottleneck.tied_with},
            {"emulated", emulated},
            {"part", nullptr}};
  if (const std::optional<CostliestPart>& part = bottleneck.part) {
    json["part"] = {
        {"name", part->name}, {"share", rounded(part->share)}, {"tied_with", part->tied_with}};
  }
  return json;
}

Json throughput_json(const Throughput& measured) {
  return {{"items_per_second", rounded(measured.items_per_second)},
          {"low", rounded(measured.low)},
          {"high", rounded(measured.high)},
          {"rounds", measured.rounds},
          {"cpu_us", microseconds(measured.cpu_seconds_per_item)},
          {"untimed_share", rounded(measured.untimed_share)},
          {"reference_us", null_if_unknown(microseconds(measured.reference_seconds.value_or(0)))}};
}

// What a point and each of its ranks have alike.
void add_figures(Json& json, const Analysis& analysis) {
  Json& measured = json["measured"] = throughput_json(analysis.measured);
  measured["stopped"] = analysis.precise ? "precise" : "time";
  json["predicted"] = {{"items_per_second", rounded(analysis.predicted)}};
  json["bottleneck"] = bottleneck_json(
      analysis.bottleneck, !analysis.limits.empty() && analysis.limits.front().emulated);
  json["limits"] =
      array_of(analysis.limits, [&](const Limit& limit) { return limit_json(limit, analysis); });
  json["stages"] = array_of(analysis.stages,
                            [&](const StageCost& stage) { return stage_json(stage, analysis); });
  json["load"] = {{"steal_cores", rounded(analysis.load.steal_cores)},
                  {"other_cores", rounded(analysis.load.other_cores)},
                  {"throttled_share", rounded(analysis.load.throttled_share)}};
  json["gpus"] = array_of(analysis.gpus, gpu_json);
  json["warnings"] = messages_json(analysis.warnings);
}

Json scaling_json(const Scaling& scaling) {
  Json json{{"paced", throughput_json(scaling.paced)},
            {"stragglers", scaling.stragglers},
            {"explained_rank", scaling.explained_rank},
            {"efficiency", nullptr}};
  if (const std::optional<Efficiency>& efficiency = scaling.efficiency) {
    json["efficiency"] = {
        {"one_rank_items_per_second", rounded(efficiency->one_rank_items_per_second)},
        {"ratio", rounded(efficiency->ratio)},
        {"low", rounded(efficiency->low)},
        {"high", rounded(efficiency->high)},
        {"cause", null_if_unknown(efficiency->cause)}};
  }
  return json;
}

void add_analysis(Json& json, const PointResult& point, const Result& result) {
  const Analysis& analysis = *point.analysis;
  json["item"] = analysis.item();
  json["emulated"] = analysis.emulated();
  add_figures(json, analysis);
  Json& measured = json["measured"];
  measured["round_items_per_second"] =
      array_of(point.rounds, [](const ItemTimes& round) { return rounded(1 / round.real); });
  measured["round_cpu_us"] =
      array_of(point.rounds, [](const ItemTimes& round) { return microseconds(round.cpu); });
  measured["interleaved_with"] = point.interleaved_with;
  json["scaling"] = analysis.scaling ? scaling_json(*analysis.scaling) : Json();
  Json& ranks = json["ranks"] = Json::array();
  for (const Analysis& own : analysis.ranks) {
    Json rank{{"rank", ranks.size()}, {"host", result.ranks.at(ranks.size()).machine.hostname}};
    add_figures(rank, own);
    ranks.push_back(std::move(rank));
  }
}

Json ranks_json(const std::vector<Rank>& ranks) {
  Json json = Json::array();
  for (const Rank& rank : ranks) {
    json.push_back({{"rank", json.size()},
                    {"local_rank", rank.local_rank},
                    {"cpus", rank.cpus},
                    {"cores", whole_if_possible(rank.cores)},
                    {"gpu", null_if_unknown(rank.gpu)},
                    {"machine", machine_json(rank.machine)}});
  }
  return json;
}

Json point_json(const PointResult& point, const Result& result) {
  Json json{{"params", point.params},
            {"workload", point.workload},
            {"status", status_of(point)},
            {"runs", array_of(point.runs, throughput_json)}};
  if (point.analysis) {
    add_analysis(json, point, result);
    return json;
  }
  if (point.failure) {
    json["error"] = point.failure->message;
    json["failed_stage"] = null_if_unknown(point.failure->stage);
    json["out_of_memory"] = point.failure->out_of_memory;
  }
  for (const char* key : {"measured", "predicted", "bottleneck", "scaling"}) {
    json[key] = nullptr;
  }
  for (const char* key : {"limits", "stages", "gpus", "warnings", "ranks"}) {
    json[key] = Json::array();
  }
  if (const std::optional<Forecast>& forecast = point.forecast) {
    json["predicted"] = {{"items_per_second", rounded(forecast->items_per_second)}};
    json["bottleneck"] = bottleneck_json(forecast->bottleneck, forecast->emulated);
  }
  return json;
}

}  // namespace

std::string result_json(const Result& result) {
  Json funnel{{"schema_version", kSchemaVersion},
              {"version", result.version},
              {"compiler", result.compiler},
              {"method", result.method},
              {"label", result.label},
              {"price_per_hour", result.price_per_hour},
              {"complete", result.complete},
              {"planned_points", result.planned_points},
              {"repeat", result.repeat},
              {"command", result.command},
              {"config", Json::parse(result.config)},
              {"machine", machine_json(result.machine)},
              {"launcher", null_if_unknown(result.launcher)},
              {"ranks", ranks_json(result.ranks)},
              {"dataset", dataset_json(result.dataset)},
              {"item_times", result.dataset.item_times ? item_times_json(*result.dataset.item_times,
                                                                         result.dataset.timed_point)
                                                       : Json()},
              {"warnings", messages_json(warnings_of(result))},
              {"best_by_workload", best_by_workload(result)},
              {"points", array_of(result.points, [&result](const PointResult& point) {
                 return point_json(point, result);
               })}};
  if (result.advice) {
    add_advice_json(*result.advice, funnel);
  }
  return dump({{"context", Json::parse(result.context)},
               {"funnel", funnel},
               {"benchmarks", benchmark_rows(series_of(result))}},
              1) +
         "\n";
}

std::string current_context() { return dump(benchmark_context()); }

}  // namespace funnel
