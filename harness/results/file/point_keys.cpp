#include <algorithm>
#include <cmath>

#include "core/analysis/gpu_findings.hpp"
#include "core/spec/format.hpp"
#include "results/file/result_keys.hpp"
#include "results/file/script_keys.hpp"

namespace funnel {

namespace {

void throughput_keys(Keys& keys, Throughput& rate) {
  keys("items_per_second", rate.items_per_second, kRequired | kPositive);
  keys("low", rate.low, kPositive);
  keys("high", rate.high, kPositive);
  keys("rounds", rate.rounds);
  keys("cpu_us", rate.cpu_seconds_per_item, kMicroseconds);
  keys("untimed_share", rate.untimed_share);
  keys("reference_us", rate.reference_seconds, kMicroseconds | kPositive | kNullIfEmpty);
  if (rate.low && rate.high) {
    rate.margin = std::abs(std::log(rate.items_per_second / *rate.low));
  } else {
    rate.low = rate.high = std::nullopt;
  }
}

void record_keys(Keys& keys, StageRecord& record) {
  keys("name", record.name, kRequired);
  keys("stage", record.stage);
  keys("backend", record.backend);
  std::string role = record.source ? "source" : (record.batch ? "batch" : "sample");
  keys("role", role);
  record.batch = role == "batch";
  std::string resource = resource_text(record.resource);
  keys("resource", resource);
  for (std::uint32_t known = 0; known <= FUNNEL_RESOURCE_NETWORK; ++known) {
    record.resource = resource_text(known) == resource ? known : record.resource;
  }
  keys("device", record.device);
  keys("to_host", record.to_host);
  keys("emulated", record.emulated);
  keys("lane", record.lane);
  keys("workers", record.workers);
  keys("inner_threads", record.inner_threads);
  record.workers = std::max(record.workers, 1);
  record.inner_threads = std::max(record.inner_threads, 1);
}

// A source's rate in each state of the page cache: the one that the point used, and the other.
void cache_keys(Keys& keys, StageCost& source, std::optional<OtherCache>& other) {
  keys("cache_observed", source.cache_observed);
  for (const auto& [cache, key] :
       {std::pair{"cold", "cold_items_per_second"}, {"warm", "warm_items_per_second"}}) {
    std::optional<double> rate;
    if (source.cache_observed == cache) {
      rate = source.items_per_second;
    } else if (other && other->cache == cache) {
      rate = other->items_per_second;
    }
    keys(key, rate);
    if (rate && !other && source.cache_observed != cache) {
      other = {cache, *rate};
    }
  }
}

void stage_keys(Keys& keys, StageCost& stage, Analysis& analysis) {
  record_keys(keys, stage.record);
  keys("items_per_second", stage.items_per_second);
  keys("wall_us", stage.wall, kMicroseconds);
  keys("cpu_us", stage.cpu, kMicroseconds);
  if (keys.reading()) {
    stage.loaded_cpu = stage.cpu;
  }
  keys("loaded_cpu_us", stage.loaded_cpu, kMicroseconds);
  keys("wait_us", stage.asleep, kMicroseconds);
  keys("without_core_us", stage.without_core, kMicroseconds);
  keys("loaded_wait_us", stage.loaded_asleep, kMicroseconds);
  keys("device_us", stage.device, kMicroseconds | kNullIfEmpty);
  keys.derived("tflops", [&] { return stage.tflops(); });
  keys.derived("gigabytes_per_second", [&] { return stage.gigabytes_per_second(); });
  keys("counters", stage.counters);
  keys("parts_us", stage.part_seconds, kMicroseconds);
  keys("facts", stage.record.facts);
  keys.nested("latency", stage.record.latency, [](Keys& own, Latency& latency) {
    own("batches", latency.batches);
    own("median_us", latency.median, kMicroseconds);
    own("p99_us", latency.p99, kMicroseconds);
  });
  if (stage.record.source || keys.has("cache_observed")) {
    stage.record.source = true;
    cache_keys(keys, stage, analysis.other_cache);
  }
}

void limit_keys(Keys& keys, Limit& limit, const std::vector<StageCost>& stages) {
  std::string kind = keys.reading() ? "" : kLimitKinds.at(static_cast<std::size_t>(limit.kind));
  keys("kind", kind);
  const auto* const known = std::ranges::find(kLimitKinds, kind);
  limit.kind = known == kLimitKinds.end() ? LimitKind::lane
                                          : static_cast<LimitKind>(known - kLimitKinds.begin());
  keys("resource", limit.resource);
  std::vector<std::string> names;
  names.reserve(limit.stages.size());
  for (const std::size_t stage : std::exchange(limit.stages, {})) {
    names.push_back(stages[stage].record.name);
  }
  keys("stages", names);
  for (const std::string& name : names) {
    const auto stage =
        std::ranges::find(stages, name, [](const StageCost& cost) { return cost.record.name; });
    if (stage != stages.end()) {
      limit.stages.push_back(stage - stages.begin());
    }
  }
  keys("capacity", limit.capacity, kExact | kPositive);
  keys("efficiency", limit.efficiency);
  keys("items_per_second", limit.items_per_second, kRequired | kPositive);
  keys("emulated", limit.emulated);
}

void gpu_keys(Keys& keys, GpuState& gpu) {
  keys("pci_bus_id", gpu.bus_id);
  keys("utilization_percent", gpu.utilization_percent);
  keys("prior_utilization_percent", gpu.prior_utilization_percent, kExact);
  keys("sm_clock_mhz", gpu.sm_clock_mhz);
  keys("max_sm_clock_mhz", gpu.max_sm_clock_mhz);
  keys("memory_clock_mhz", gpu.memory_clock_mhz);
  keys("memory_used_bytes", gpu.memory_used_bytes);
  keys("memory_total_bytes", gpu.memory_total_bytes);
  auto reasons = gpu.throttle_bits ? std::optional(throttle_reasons(gpu)) : std::nullopt;
  keys("throttle_reasons", reasons);
  gpu.throttle_bits = reasons ? std::optional(throttle_bits_of(*reasons)) : std::nullopt;
  keys("pcie_generation", gpu.pcie_generation);
  keys("pcie_width", gpu.pcie_width);
  keys("max_pcie_generation", gpu.max_pcie_generation);
  keys("max_pcie_width", gpu.max_pcie_width);
  keys("processes", gpu.processes);
  keys("own_processes", gpu.own_processes);
}

// What a measured point and a predicted one have alike.
void verdict_keys(Keys& keys, double& predicted, Bottleneck& verdict, bool& emulated) {
  keys.nested("predicted", predicted,
              [](Keys& own, double& rate) { own("items_per_second", rate); });
  keys.nested("bottleneck", verdict, [&](Keys& own, Bottleneck& bottleneck) {
    own("stage", bottleneck.stage);
    own("resource", bottleneck.resource);
    own("tied_with", bottleneck.tied_with);
    own("emulated", emulated);
    own.nested("part", bottleneck.part, [](Keys& inner, CostliestPart& part) {
      inner("name", part.name);
      inner("share", part.share);
      inner("tied_with", part.tied_with);
    });
  });
}

void round_keys(Keys& keys, PointResult& point) {
  std::vector<double> rates;
  std::vector<double> cpu;
  for (const ItemTimes& round : std::exchange(point.rounds, {})) {
    rates.push_back(1 / round.real);
    cpu.push_back(round.cpu);
  }
  keys("round_items_per_second", rates, kPositive);
  keys("round_cpu_us", cpu, kMicroseconds);
  cpu.resize(rates.size());
  for (std::size_t round = 0; round < rates.size(); ++round) {
    point.rounds.push_back({1 / rates[round], cpu[round]});
  }
  keys("interleaved_with", point.interleaved_with);
}

// Of a point, or with a null `point` of one of its ranks.
void analysis_keys(Keys& keys, Analysis& analysis, PointResult* point) {
  keys.nested("measured", analysis.measured, [&](Keys& own, Throughput& measured) {
    throughput_keys(own, measured);
    std::string stopped = analysis.precise ? "precise" : "time";
    own("stopped", stopped);
    analysis.precise = stopped == "precise";
    if (point != nullptr) {
      round_keys(own, *point);
    }
  });
  bool emulated = !analysis.limits.empty() && analysis.limits.front().emulated;
  verdict_keys(keys, analysis.predicted, analysis.bottleneck, emulated);
  keys.nested("stages", analysis.stages,
              [&](Keys& own, StageCost& stage) { stage_keys(own, stage, analysis); });
  keys.nested("limits", analysis.limits,
              [&](Keys& own, Limit& limit) { limit_keys(own, limit, analysis.stages); });
  std::erase_if(analysis.limits, [](const Limit& limit) { return limit.stages.empty(); });
  keys.nested("load", analysis.load, [](Keys& own, Load& load) {
    own("steal_cores", load.steal_cores);
    own("other_cores", load.other_cores);
    own("throttled_share", load.throttled_share);
  });
  keys.nested("gpus", analysis.gpus, gpu_keys);
  keys.nested("warnings", analysis.warnings, warning_keys);
}

void scaling_keys(Keys& keys, Scaling& scaling, std::size_t ranks) {
  const auto is_rank = [ranks](std::size_t rank) { return rank < ranks; };
  keys.nested("paced", scaling.paced, throughput_keys);
  keys("stragglers", scaling.stragglers);
  keys.require(std::ranges::all_of(scaling.stragglers, is_rank), "stragglers",
               "has one that is not one of the point's ranks");
  keys("explained_rank", scaling.explained_rank);
  keys.require(is_rank(scaling.explained_rank), "explained_rank",
               "is not one of the point's ranks");
  keys.nested("efficiency", scaling.efficiency, [](Keys& own, Efficiency& efficiency) {
    own("one_rank_items_per_second", efficiency.one_rank_items_per_second, kRequired | kPositive);
    own("ratio", efficiency.ratio, kRequired | kPositive);
    own("low", efficiency.low);
    own("high", efficiency.high);
    own("cause", efficiency.cause, kNullIfEmpty);
  });
}

void request_keys(Keys& keys, RequestAnalysis& requests) {
  keys("sent", requests.sent);
  keys("failed", requests.failed);
  keys("timed_out", requests.timed_out);
  keys("unsent", requests.unsent);
  keys("error", requests.error, kNullIfEmpty);
  keys("in_flight", requests.in_flight);
  keys("rate", requests.rate, kNullIfEmpty);
  keys.nested("latency_ms", requests, [](Keys& own, RequestAnalysis& of) {
    for (const auto& [key, seconds] : {std::pair{"p50", &of.p50}, {"p99", &of.p99}}) {
      double milliseconds = *seconds * 1e3;
      own(key, milliseconds);
      *seconds = milliseconds / 1e3;
    }
  });
  keys("limit", requests.limit);
}

void server_keys(Keys& keys, ServerAnalysis& server) {
  keys.nested("gpu", server, [](Keys& own, ServerAnalysis& of) {
    own("state", of.gpu_state);
    own("evidence", of.gpu_evidence);
  });
  keys("summary", server.summary);
  keys("cores_used", server.cores);
  keys("work", server.work, kNullIfEmpty);
  keys("share", server.share);
  keys("function", server.function, kNullIfEmpty);
  keys("serialised_by", server.serialised_by, kNullIfEmpty);
}

void served_point_keys(Keys& keys, Analysis& analysis) {
  keys.nested("requests", analysis.requests, request_keys);
  keys.nested("server", analysis.server, server_keys);
  if (analysis.server) {
    script_keys(keys, analysis.server->inside);
  }
  if (analysis.server && analysis.server->inside) {
    keys.nested("findings", analysis.server->inside->findings, warning_keys);
  }
}

void measured_point_keys(Keys& keys, PointResult& point, const Result& result) {
  Analysis& analysis = *point.analysis;
  keys.derived("item", [&] { return analysis.item(); });
  keys.derived("emulated", [&] { return analysis.emulated(); });
  analysis_keys(keys, analysis, &point);
  std::size_t rank = 0;
  keys.nested("ranks", analysis.ranks, [&](Keys& own, Analysis& of_rank) {
    own.derived("rank", [&] { return rank; });
    own.derived("host", [&] { return result.ranks.at(rank).machine.hostname; });
    analysis_keys(own, of_rank, nullptr);
    ++rank;
  });
  keys.require(rank <= result.ranks.size(), "ranks", "has more ranks than the run");
  keys.nested("scaling", analysis.scaling,
              [&](Keys& own, Scaling& scaling) { scaling_keys(own, scaling, rank); });
  if (analysis.requests || keys.has("requests")) {
    served_point_keys(keys, analysis);
  } else if (analysis.script || keys.has("loop")) {
    script_keys(keys, analysis.script);
    keys.require(analysis.script && !analysis.script->loops.empty(), "loop",
                 "comes without functions or rank_loops");
    keys.nested("findings", analysis.script->findings, warning_keys);
  }
}

}  // namespace

void warning_keys(Keys& keys, Warning& warning) {
  keys("id", warning.id);
  keys("message", warning.message);
}

void point_keys(Keys& keys, PointResult& point, const Result& result) {
  keys("params", point.params, kRequired);
  keys("workload", point.workload);
  std::string status = status_of(point);
  keys("status", status, kRequired);
  keys.nested("runs", point.runs, throughput_keys);
  if (status == "ok" && keys.present(point.analysis, "measured")) {
    measured_point_keys(keys, point, result);
    return;
  }
  if (status == "failed" && keys.present(point.failure, "status")) {
    keys("error", point.failure->message);
    keys("failed_stage", point.failure->stage, kNullIfEmpty);
    keys("out_of_memory", point.failure->out_of_memory);
  }
  if (status == "predicted" && keys.present(point.forecast, "predicted")) {
    Forecast& forecast = *point.forecast;
    verdict_keys(keys, forecast.items_per_second, forecast.bottleneck, forecast.emulated);
  }
  // Scripts can count on these in every point.
  keys.fill({"measured", "predicted", "bottleneck", "scaling"}, nullptr);
  keys.fill({"limits", "stages", "gpus", "warnings", "ranks"}, Json::array());
}

}  // namespace funnel
