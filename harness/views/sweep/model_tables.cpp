#include "views/sweep/model_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/gpu_findings.hpp"
#include "funnel/plugin.h"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

constexpr std::size_t kMostRows = 30;

double rate_of(const PointResult& point) { return point.analysis->measured.items_per_second; }

Section shortened(Table table) {
  const std::size_t left_out = table.rows.size() - std::min(table.rows.size(), kMostRows);
  table.rows.resize(table.rows.size() - left_out);
  return group(
      {table,
       Paragraph{left_out == 0 ? "" : fmt::format("The result file has {} more.", left_out), 2}});
}

// The swept back ends of a point, with a model's precision, since "auto" differs between them.
std::string backends_text(const PointResult& point, const Result& result) {
  std::vector<std::string> parts;
  for (const StageCost& stage : point.analysis->stages) {
    const StageRecord& record = stage.record;
    if (distinguishing(point.params, result).contains(record.name + ".backend")) {
      const std::string precision = record.fact("precision");
      parts.push_back(record.name + " on " + record.backend +
                      (precision.empty() ? "" : ", " + precision));
    }
  }
  return join(parts, "; ");
}

// For each of a workload's back ends, its fastest point.
std::map<std::string, const PointResult*> fastest_by_backend(const std::vector<Candidate>& workload,
                                                             const Result& result) {
  std::map<std::string, const PointResult*> fastest;
  for (const Candidate& candidate : workload) {
    const PointResult& point = result.points[candidate.point];
    const PointResult*& held = fastest[backends_text(point, result)];
    held = held == nullptr || rate_of(point) > rate_of(*held) ? &point : held;
  }
  return fastest;
}

std::string gpu_text(const GpuState& gpu) {
  std::vector<std::string> parts;
  if (gpu.utilization_percent) {
    parts.push_back(fmt::format("{:.0f}% utilisation", *gpu.utilization_percent));
  }
  if (gpu.sm_clock_mhz && gpu.max_sm_clock_mhz) {
    parts.push_back(fmt::format("{} of {} MHz", *gpu.sm_clock_mhz, *gpu.max_sm_clock_mhz));
  }
  if (const std::vector<std::string> reasons = throttle_reasons(gpu); !reasons.empty()) {
    parts.push_back("held by " + listed(reasons));
  }
  if (gpu.pcie_generation && gpu.pcie_width) {
    parts.push_back(fmt::format("PCIe {} ×{}", *gpu.pcie_generation, *gpu.pcie_width));
  }
  return parts.empty() ? "" : fmt::format("GPU {} under load: {}.", gpu.bus_id, join(parts, ", "));
}

}  // namespace

Section speed_up_table(const Result& result) {
  Table table{{"back end, at its best", "", "speed-up", "slowest"}, "lrrl"};
  for (const std::vector<Candidate>& workload : workloads_of(result)) {
    const auto by_backend = fastest_by_backend(workload, result);
    std::vector<std::pair<std::string, const PointResult*>> ranked(by_backend.begin(),
                                                                   by_backend.end());
    if (ranked.size() < 2) {
      continue;
    }
    std::ranges::sort(ranked, {}, [](const auto& entry) { return rate_of(*entry.second); });
    const PointResult& base = *ranked.front().second;
    const std::string heading = params_text(distinguishing(base.workload, result));
    table.head[1] = base.analysis->unit();
    for (const auto& [backends, point] : ranked) {
      const Analysis& analysis = *point->analysis;
      const bool unclear =
          point != &base && !clearly_differ(analysis.measured, base.analysis->measured);
      table.rows.push_back({heading.empty() ? backends : fmt::format("{}: {}", heading, backends),
                            rate_text(rate_of(*point)),
                            fmt::format("{:.2f}×", rate_of(*point) / rate_of(base)),
                            slowest_stage(analysis) + (unclear ? "; the gain may be noise" : "")});
    }
  }
  return shortened(table);
}

Section device_rates_table(const Result& result) {
  Table table{{"stage alone, at its best", "", "back end", "at"}, "lrll"};
  std::map<std::string, std::pair<std::size_t, double>> row_and_rate;
  for (const PointResult& point : result.points) {
    for (const StageCost& stage :
         point.analysis ? point.analysis->stages : std::vector<StageCost>()) {
      if (speed_text(stage).empty()) {
        continue;
      }
      const StageRecord& record = stage.record;
      Params own = distinguishing(point.params, result);
      std::erase_if(own, [&](const auto& param) {
        return param.first != "image_size" && !param.first.starts_with(record.name + ".");
      });
      const std::string label = record.name + (own.empty() ? "" : ", " + params_text(own));
      auto& [row, rate] = row_and_rate.try_emplace(label, table.rows.size(), 0).first->second;
      table.rows.resize(row_and_rate.size(), Cells(table.head.size()));
      if (const double now = stage.tflops().value_or(stage.gigabytes_per_second().value_or(0));
          now > rate) {
        rate = now;
        Params at{{"batch_size", point.axis("batch_size")}};
        if (record.resource == FUNNEL_RESOURCE_CPU) {
          at["threads"] = point.axis("threads");
        }
        table.rows[row] = {label, speed_text(stage), record.backend,
                           params_text(at, threads_in(result))};
      }
    }
  }
  return shortened(table);
}

Section latency_table(const Result& result) {
  Table table{{"latency of a batch", "", "median", "99th percentile", "batches"}, "lrrrr"};
  for (const PointResult& point : result.points) {
    for (const StageCost& stage :
         point.analysis ? point.analysis->stages : std::vector<StageCost>()) {
      if (const std::optional<Latency>& latency = stage.record.latency) {
        table.head[1] = point.analysis->unit();
        table.rows.push_back({params_text(distinguishing(point.params, result), threads_in(result)),
                              rate_text(rate_of(point)), span_text(latency->median),
                              span_text(latency->p99),
                              with_commas(static_cast<double>(latency->batches))});
      }
    }
  }
  return table.rows.size() < 2 ? Section{} : shortened(table);
}

List what_ran(const Analysis& analysis) {
  constexpr std::size_t kLongestAlgorithm = 120;
  // Stages that ran on the same thing share a line.
  std::vector<std::pair<std::string, std::vector<std::string>>> lines;
  for (const StageCost& stage : analysis.stages) {
    const StageRecord& record = stage.record;
    if (record.fact(FUNNEL_FACT_DEVICE).empty()) {
      continue;
    }
    std::vector parts{record.fact(FUNNEL_FACT_DEVICE), record.fact(FUNNEL_FACT_LIBRARY),
                      clipped(record.fact(FUNNEL_FACT_ALGORITHM), kLongestAlgorithm)};
    std::erase(parts, "");
    if (lines.empty() || lines.back().first != join(parts, "; ")) {
      lines.push_back({join(parts, "; "), {}});
    }
    lines.back().second.push_back(record.name);
  }
  List list;
  for (const auto& [what, names] : lines) {
    list.items.push_back(fmt::format("{} ran on {}.", listed(names), what));
  }
  std::ranges::transform(analysis.gpus, std::back_inserter(list.items), gpu_text);
  std::erase(list.items, "");
  return list;
}

}  // namespace funnel::reporting
