#include "views/terminal/model_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/gpu_findings.hpp"
#include "funnel/plugin.h"
#include "views/terminal/grid_view.hpp"

namespace funnel {

namespace {

constexpr std::size_t kMostRows = 30;

double rate_of(const PointResult& point) { return point.analysis->measured.items_per_second; }

std::string shortened(std::vector<Cells> rows, const std::string& alignment, const Style& style) {
  const std::size_t left_out = rows.size() - std::min(rows.size(), kMostRows + 1);
  rows.resize(rows.size() - left_out);
  return labelled_table(rows, alignment, style) +
         (left_out == 0 ? "" : wrapped(fmt::format("The result file has {} more.", left_out), 2));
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

std::string device_rate_text(const StageCost& stage) {
  if (const std::optional<double> tflops = stage.tflops()) {
    return fmt::format("{:.3g} TFLOP/s", *tflops);
  }
  const std::optional<double> gigabytes = stage.gigabytes_per_second();
  return gigabytes ? fmt::format("{:.3g} GB/s", *gigabytes) : "";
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

std::string speed_up_view(const Result& result, const Style& style) {
  std::vector<Cells> rows{{"back end, at its best", "", "speed-up", "slowest"}};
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
    rows.front()[1] = base.analysis->unit();
    for (const auto& [backends, point] : ranked) {
      const Analysis& analysis = *point->analysis;
      const bool unclear =
          point != &base && !clearly_differ(analysis.measured, base.analysis->measured);
      rows.push_back(
          {heading.empty() ? backends : fmt::format("{}: {}", heading, backends),
           rate_text(rate_of(*point)), fmt::format("{:.2f}×", rate_of(*point) / rate_of(base)),
           analysis.bottleneck.stage + (analysis.limits.front().emulated ? " (emulated)" : "") +
               (unclear ? "; the gain may be noise" : "")});
    }
  }
  return rows.size() == 1 ? "" : shortened(rows, "lrrl", style);
}

std::string device_rates_view(const Result& result, const Style& style) {
  std::vector<Cells> rows{{"stage alone, at its best", "", "back end", "at"}};
  std::map<std::string, std::pair<std::size_t, double>> row_and_rate;
  for (const PointResult& point : result.points) {
    for (const StageCost& stage :
         point.analysis ? point.analysis->stages : std::vector<StageCost>()) {
      if (device_rate_text(stage).empty()) {
        continue;
      }
      const StageRecord& record = stage.record;
      Params own = distinguishing(point.params, result);
      std::erase_if(own, [&](const auto& param) {
        return param.first != "image_size" && !param.first.starts_with(record.name + ".");
      });
      const std::string label = record.name + (own.empty() ? "" : ", " + params_text(own));
      auto& [row, rate] = row_and_rate.try_emplace(label, rows.size(), 0).first->second;
      rows.resize(row_and_rate.size() + 1);
      if (const double now = stage.tflops().value_or(stage.gigabytes_per_second().value_or(0));
          now > rate) {
        rate = now;
        Params at{{"batch_size", point.axis("batch_size")}};
        if (record.resource == FUNNEL_RESOURCE_CPU) {
          at["threads"] = point.axis("threads");
        }
        rows[row] = {label, device_rate_text(stage), record.backend, params_text(at)};
      }
    }
  }
  return rows.size() == 1 ? "" : shortened(rows, "lrll", style);
}

std::string latency_view(const Result& result, const Style& style) {
  std::vector<Cells> rows{{"latency of a batch", "", "median", "99th percentile", "batches"}};
  for (const PointResult& point : result.points) {
    for (const StageCost& stage :
         point.analysis ? point.analysis->stages : std::vector<StageCost>()) {
      if (const std::optional<Latency>& latency = stage.record.latency) {
        rows.front()[1] = point.analysis->unit();
        rows.push_back({params_text(distinguishing(point.params, result)),
                        rate_text(rate_of(point)), span_text(latency->median),
                        span_text(latency->p99),
                        with_commas(static_cast<double>(latency->batches))});
      }
    }
  }
  return rows.size() < 3 ? "" : shortened(rows, "lrrrr", style);
}

std::string what_ran_view(const Analysis& analysis) {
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
  std::string text;
  for (const auto& [what, names] : lines) {
    text += wrapped(fmt::format("{} ran on {}.", listed(names), what), 2, 2);
  }
  for (const GpuState& gpu : analysis.gpus) {
    text += gpu_text(gpu).empty() ? "" : wrapped(gpu_text(gpu), 2, 2);
  }
  return text;
}

}  // namespace funnel
