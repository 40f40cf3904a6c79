#include <algorithm>
#include <cmath>

#include "analysis/gpu_findings.hpp"
#include "funnel/plugin.h"
#include "spec/format.hpp"
#include "stored/readers.hpp"

namespace funnel {

namespace {

double seconds_of(const Field& microseconds) { return microseconds.number() * 1e-6; }

std::map<std::string, double> amounts_of(const Field& object, double factor) {
  std::map<std::string, double> amounts;
  for (const Field& member : object.members()) {
    // A plugin's counters are its own affair, and may be negative.
    const Value value = member.value();
    if (const auto* whole = std::get_if<std::int64_t>(&value)) {
      amounts[member.key()] = static_cast<double>(*whole) * factor;
    } else if (const auto* real = std::get_if<double>(&value)) {
      amounts[member.key()] = *real * factor;
    }
  }
  return amounts;
}

Throughput read_throughput(const Field& field) {
  Throughput measured{.items_per_second = field["items_per_second"].positive(),
                      .rounds = field["rounds"].whole<std::size_t>(),
                      .cpu_seconds_per_item = seconds_of(field["cpu_us"]),
                      .untimed_share = field["untimed_share"].number()};
  if (field["low"].is_set() && field["high"].is_set()) {
    measured.low = field["low"].positive();
    measured.high = field["high"].positive();
    measured.margin = std::abs(std::log(measured.items_per_second / *measured.low));
  }
  if (field["reference_us"].is_set()) {
    measured.reference_seconds = field["reference_us"].positive() * 1e-6;
  }
  return measured;
}

StageRecord read_record(const Field& stage) {
  StageRecord record{.name = stage["name"].required().text(),
                     .stage = stage["stage"].text(),
                     .backend = stage["backend"].text(),
                     .lane = stage["lane"].whole<std::size_t>(),
                     .workers = std::max(1, stage["workers"].whole<int>()),
                     .inner_threads = std::max(1, stage["inner_threads"].whole<int>()),
                     .device = stage["device"].whole<int>(),
                     .source = stage["cache_observed"].is_set(),
                     .batch = stage["role"].text() == "batch",
                     .emulated = stage["emulated"].flag(),
                     .to_host = stage["to_host"].flag()};
  const std::string resource = stage["resource"].text();
  for (std::uint32_t known = 0; known <= FUNNEL_RESOURCE_GPU; ++known) {
    record.resource = resource_text(known) == resource ? known : record.resource;
  }
  const Field facts = stage["facts"];
  for (const Field& fact : facts.members()) {
    record.facts[fact.key()] = to_text(fact.value());
  }
  return record;
}

StageCost read_stage(const Field& stage) {
  StageCost cost{.record = read_record(stage)};
  cost.wall = seconds_of(stage["wall_us"]);
  cost.cpu = seconds_of(stage["cpu_us"]);
  cost.asleep = seconds_of(stage["wait_us"]);
  cost.without_core = seconds_of(stage["without_core_us"]);
  cost.device = seconds_of(stage["device_us"]);
  cost.team_cpu = stage["loaded_cpu_us"].is_set() ? seconds_of(stage["loaded_cpu_us"]) : cost.cpu;
  cost.team_asleep = seconds_of(stage["loaded_wait_us"]);
  cost.items_per_second = stage["items_per_second"].number();
  cost.counters = amounts_of(stage["counters"], 1);
  cost.part_seconds = amounts_of(stage["parts_us"], 1e-6);
  cost.cache_observed = stage["cache_observed"].text();
  return cost;
}

Limit read_limit(const Field& field, const std::vector<StageCost>& stages) {
  Limit limit{.resource = field["resource"].text(),
              .capacity = field["capacity"].is_set() ? field["capacity"].positive() : 1,
              .efficiency = field["efficiency"].maybe_number().value_or(1),
              .items_per_second = field["items_per_second"].positive(),
              .emulated = field["emulated"].flag()};
  const auto* const kind = std::ranges::find(kLimitKinds, field["kind"].text());
  limit.kind = kind == kLimitKinds.end() ? LimitKind::lane
                                         : static_cast<LimitKind>(kind - kLimitKinds.begin());
  for (const std::string& name : field["stages"].texts()) {
    const auto stage =
        std::ranges::find(stages, name, [](const StageCost& cost) { return cost.record.name; });
    if (stage != stages.end()) {
      limit.stages.push_back(stage - stages.begin());
    }
  }
  return limit;
}

Bottleneck read_bottleneck(const Field& field) {
  Bottleneck bottleneck{field["stage"].text(), field["resource"].text(),
                        field["tied_with"].texts()};
  if (const Field part = field["part"]; part.is_set()) {
    bottleneck.part = {part["name"].text(), part["share"].number(), part["tied_with"].texts()};
  }
  return bottleneck;
}

GpuState read_gpu(const Field& gpu) {
  const Field reasons = gpu["throttle_reasons"];
  return {.bus_id = gpu["pci_bus_id"].text(),
          .utilization_percent = gpu["utilization_percent"].maybe_number(),
          .sm_clock_mhz = gpu["sm_clock_mhz"].maybe_whole<unsigned>(),
          .max_sm_clock_mhz = gpu["max_sm_clock_mhz"].maybe_whole<unsigned>(),
          .memory_clock_mhz = gpu["memory_clock_mhz"].maybe_whole<unsigned>(),
          .memory_used_bytes = gpu["memory_used_bytes"].maybe_whole<std::uint64_t>(),
          .memory_total_bytes = gpu["memory_total_bytes"].maybe_whole<std::uint64_t>(),
          .throttle_bits =
              reasons.is_set() ? std::optional(throttle_bits_of(reasons.texts())) : std::nullopt,
          .pcie_generation = gpu["pcie_generation"].maybe_whole<unsigned>(),
          .pcie_width = gpu["pcie_width"].maybe_whole<unsigned>(),
          .max_pcie_generation = gpu["max_pcie_generation"].maybe_whole<unsigned>(),
          .max_pcie_width = gpu["max_pcie_width"].maybe_whole<unsigned>(),
          .processes = gpu["processes"].maybe_whole<unsigned>(),
          .prior_utilization_percent = gpu["prior_utilization_percent"].maybe_number()};
}

std::optional<OtherCache> read_other_cache(const Field& source) {
  for (const std::string cache : {"cold", "warm"}) {
    const std::string key = cache + "_items_per_second";
    if (source[key].is_set() && source["cache_observed"].text() != cache) {
      return OtherCache{cache, source[key].number()};
    }
  }
  return std::nullopt;
}

Analysis read_analysis(const Field& point) {
  Analysis analysis;
  analysis.measured = read_throughput(point["measured"]);
  analysis.precise = point["measured"]["stopped"].text() == "precise";
  analysis.predicted = point["predicted"]["items_per_second"].number();
  const Field stages = point["stages"];
  for (const Field& stage : stages.elements()) {
    analysis.stages.push_back(read_stage(stage));
    analysis.other_cache = analysis.other_cache ? analysis.other_cache : read_other_cache(stage);
  }
  const Field limits = point["limits"];
  for (const Field& limit : limits.elements()) {
    analysis.limits.push_back(read_limit(limit, analysis.stages));
  }
  std::erase_if(analysis.limits, [](const Limit& limit) { return limit.stages.empty(); });
  analysis.bottleneck = read_bottleneck(point["bottleneck"]);
  const Field load = point["load"];
  analysis.load = {load["steal_cores"].number(), load["other_cores"].number(),
                   load["throttled_share"].number()};
  const Field gpus = point["gpus"];
  std::ranges::transform(gpus.elements(), std::back_inserter(analysis.gpus), read_gpu);
  analysis.warnings = read_warnings(point["warnings"]);
  return analysis;
}

void read_ranks(const Field& point, Analysis& analysis) {
  const Field ranks = point["ranks"];
  std::ranges::transform(ranks.elements(), std::back_inserter(analysis.ranks), read_analysis);
  const Field field = point["scaling"];
  if (!field.is_set()) {
    return;
  }
  const auto read_rank = [&analysis](const Field& rank) {
    if (rank.whole<std::size_t>() >= analysis.ranks.size()) {
      rank.reject("is not one of the point's ranks");
    }
    return rank.whole<std::size_t>();
  };
  Scaling& scaling = analysis.scaling.emplace();
  scaling.paced = read_throughput(field["paced"]);
  scaling.explained_rank = read_rank(field["explained_rank"]);
  const Field stragglers = field["stragglers"];
  std::ranges::transform(stragglers.elements(), std::back_inserter(scaling.stragglers), read_rank);
  if (const Field efficiency = field["efficiency"]; efficiency.is_set()) {
    Efficiency& read = scaling.efficiency.emplace();
    read.one_rank_items_per_second = efficiency["one_rank_items_per_second"].positive();
    read.ratio = efficiency["ratio"].positive();
    read.low = efficiency["low"].maybe_number();
    read.high = efficiency["high"].maybe_number();
    read.cause = efficiency["cause"].text();
  }
}

void read_rounds(const Field& measured, PointResult& point) {
  const Field rates = measured["round_items_per_second"];
  const Field cpu = measured["round_cpu_us"];
  const std::vector<Field> cpu_times = cpu.elements();
  for (const Field& rate : rates.elements()) {
    const std::size_t round = point.rounds.size();
    point.rounds.push_back(
        {1 / rate.positive(), round < cpu_times.size() ? seconds_of(cpu_times[round]) : 0});
  }
  const Field others = measured["interleaved_with"];
  for (const Field& other : others.elements()) {
    point.interleaved_with.push_back(other.whole<std::size_t>());
  }
}

}  // namespace

std::vector<Warning> read_warnings(const Field& warnings) {
  std::vector<Warning> found;
  for (const Field& warning : warnings.elements()) {
    found.push_back({warning["id"].text(), warning["message"].text()});
  }
  return found;
}

PointResult read_point(const Field& point) {
  PointResult read;
  read.params = point["params"].required().params();
  read.workload = point["workload"].params();
  const Field runs = point["runs"];
  std::ranges::transform(runs.elements(), std::back_inserter(read.runs), read_throughput);
  const std::string status = point["status"].required().text();
  if (status == "failed") {
    read.failure = {point["error"].text(), point["failed_stage"].text(),
                    point["out_of_memory"].flag()};
  } else if (status == "ok" && point["measured"].is_set()) {
    read.analysis = read_analysis(point);
    read_ranks(point, *read.analysis);
    read_rounds(point["measured"], read);
  } else if (status == "predicted" && point["predicted"].is_set()) {
    read.forecast = {point["predicted"]["items_per_second"].number(),
                     read_bottleneck(point["bottleneck"]), point["bottleneck"]["emulated"].flag()};
  }
  return read;
}

}  // namespace funnel
