#include "experiment/compare/cause.hpp"

#include <algorithm>

#include "experiment/compare/settings.hpp"

namespace funnel {

namespace {

double capacity_for(const StageCost& stage, const Analysis& analysis, LimitKind kind) {
  const auto cores = std::ranges::find(analysis.limits, LimitKind::cores, &Limit::kind);
  if (kind == LimitKind::cores && cores != analysis.limits.end()) {
    return cores->capacity;
  }
  return analysis.rank_count() * (kind == LimitKind::lane ? stage.record.workers : 1);
}

// The seconds per item for which a stage fills a limit of this kind, over the point's files.
double seconds_on(const PooledPoint& point, const std::string& name, LimitKind kind, double drift) {
  double total = 0;
  for (const PointResult* source : point.sources) {
    const Analysis& analysis = *source->analysis;
    const StageCost* stage = stage_named(analysis, name);
    if (stage == nullptr) {
      continue;
    }
    const double capacity = capacity_for(*stage, analysis, kind);
    const double on_cpu = stage->wall > 0 ? std::min(stage->cpu / stage->wall, 1.0) : 0;
    total += Limit{.kind = kind}.demand(*stage) * (1 + (on_cpu * (drift - 1))) / capacity;
  }
  return total / static_cast<double>(point.sources.size());
}

}  // namespace

double capacity_for(const std::string& stage, const Analysis& analysis, LimitKind kind) {
  return capacity_for(*stage_named(analysis, stage), analysis, kind);
}

std::string cause_of(const PooledPoint& slower, const PooledPoint& faster, double drift) {
  const Analysis& analysis = slower.typical();
  if (!analysis.is_explained() || !faster.typical().is_explained()) {
    return "";
  }
  const Limit& tightest = analysis.limits.front();
  std::string cause;
  // The stages alone must account for a fair part of what the pipeline lost.
  double most = std::max(0.0, (1 / slower.pooled.items_per_second) -
                                  (drift / faster.pooled.items_per_second)) /
                3;
  for (const std::size_t index : tightest.stages) {
    const std::string& name = analysis.stages[index].record.name;
    const double extra =
        seconds_on(slower, name, tightest.kind, 1) - seconds_on(faster, name, tightest.kind, drift);
    if (extra > most) {
      most = extra;
      cause = name;
    }
  }
  return cause;
}

bool is_down_to_capacity(const std::string& stage, const PooledPoint& slower,
                         const PooledPoint& faster) {
  const StageCost* before = stage_named(slower.typical(), stage);
  const StageCost* after = stage_named(faster.typical(), stage);
  const Limit& tightest = slower.typical().limits.front();
  if (before == nullptr || after == nullptr) {
    return false;
  }
  const double wider = capacity_for(*after, faster.typical(), tightest.kind) /
                       capacity_for(*before, slower.typical(), tightest.kind);
  return wider > 1 && wider * tightest.demand(*after) > tightest.demand(*before);
}

double cpu_share_of(const PooledPoint& point) {
  const Analysis& analysis = point.typical();
  if (!analysis.is_explained()) {
    return 1;
  }
  const Limit& tightest = analysis.limits.front();
  // Waiting for a device may spin a core, whose speed then does not matter.
  if (tightest.resource == "gpu" || tightest.resource == "pcie") {
    return 0;
  }
  double cpu = 0;
  double wall = 0;
  for (const std::size_t index : tightest.stages) {
    cpu += analysis.stages[index].cpu;
    wall += analysis.stages[index].wall;
  }
  return tightest.kind == LimitKind::cores || cpu >= wall ? 1 : cpu / wall;
}

}  // namespace funnel
