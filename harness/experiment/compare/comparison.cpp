#include "experiment/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "experiment/compare/cause.hpp"
#include "experiment/compare/differences.hpp"
#include "experiment/compare/script_changes.hpp"
#include "experiment/compare/standings.hpp"

namespace funnel {

namespace {

// Counts only if half of the files or more have it. One disturbed run shows in the spread.
bool was_disturbed(const PooledPoint& point) {
  const std::size_t disturbed = std::ranges::count_if(point.sources, [](const PointResult* source) {
    return std::ranges::any_of(source->analysis->warnings, is_disturbance);
  });
  return 2 * disturbed >= point.sources.size();
}

bool met_slow_first_touches(const PooledPoint& point) {
  return std::ranges::any_of(point.sources, [](const PointResult* source) {
    return std::ranges::count(source->analysis->warnings, kSlowFirstTouch, &Warning::id) > 0;
  });
}

// The faster side may only have found a cache that the slower one filled.
bool may_be_down_to_first_touches(const Match& match) {
  return met_slow_first_touches(match.ratio.value > 1 ? *match.base : *match.other);
}

bool all_alike(const Side& base, const Side& other, bool (*alike)(const Result&, const Result&)) {
  const auto is_like_first = [&](const StoredResult& file) {
    return alike(base.first(), file.result);
  };
  return std::ranges::all_of(base.files, is_like_first) &&
         std::ranges::all_of(other.files, is_like_first);
}

// The reference work runs on the first lane's threads, and busy cores slow each other.
bool time_reference_alike(const PooledPoint& base, const PooledPoint& other) {
  const auto threads = [](const PooledPoint& point) {
    const std::vector<StageCost>& stages = point.typical().stages;
    return stages.empty() ? 0 : stages.front().record.workers;
  };
  return threads(base) == threads(other);
}

void list_if_left_out(const LeftOut& one, const PooledPoint* partner, Comparison& comparison) {
  if (one.point->error) {
    comparison.failed.push_back(one);
  } else if (partner == nullptr || (!partner->is_measured() && !partner->error)) {
    (one.point->is_measured() ? comparison.unmatched : comparison.not_run).push_back(one);
  }
}

bool are_scripts(const Side& base, const Side& other) {
  return base.first().method == kScriptMethod && other.first().method == kScriptMethod;
}

bool is_swept(const std::string& key, const Side& side) {
  std::set<Value> values;
  for (const PooledPoint& point : side.points) {
    if (const auto value = point.params.find(key); value != point.params.end()) {
      values.insert(value->second);
    }
  }
  return values.size() > 1;
}

// A script's own workers and batch size are part of what an edit changes, so they tell its points
// apart only where a side has several.
Params pairing_key(Params params, const Side& base, const Side& other) {
  if (are_scripts(base, other)) {
    std::erase_if(params, [&](const auto& param) {
      return !is_swept(param.first, base) && !is_swept(param.first, other);
    });
  }
  return params;
}

std::map<Params, const PooledPoint*> by_pairing_key(const Side& side, const Side& other) {
  std::map<Params, const PooledPoint*> points;
  for (const PooledPoint& point : side.points) {
    const PooledPoint*& known = points[pairing_key(point.params, side, other)];
    known = known != nullptr && known->is_measured() ? known : &point;
  }
  return points;
}

std::vector<std::string> changes_in(const Side& base, const Comparison& comparison) {
  std::vector<std::string> changes = script_changes(base.first(), comparison.other->first());
  if (!comparison.best.empty()) {
    const Match& best = comparison.best.front();
    std::ranges::move(point_changes(*best.base, *best.other), std::back_inserter(changes));
  }
  return changes;
}

}  // namespace

Match match_of(const Side& base_side, const PooledPoint& base, const Side& other_side,
               const PooledPoint& other) {
  Match match{.base = &base, .other = &other};
  const bool one_machine = all_alike(base_side, other_side, is_same_machine);
  const bool comparable = time_reference_alike(base, other);
  match.ratio = ratio_of(base.runs, other.runs,
                         {.same_machine = one_machine && comparable,
                          .busy = was_disturbed(base) || was_disturbed(other),
                          .cpu_share = std::max(cpu_share_of(base), cpu_share_of(other)),
                          .same_kind = comparable && all_alike(base_side, other_side, is_same_kind),
                          .same_host = one_machine && base_side.first().plain_benchmarks});
  if (may_be_down_to_first_touches(match)) {
    const double whole = std::log(match.ratio.value);
    match.ratio.unexplained = whole > 0 ? std::max(match.ratio.unexplained, whole)
                                        : std::min(match.ratio.unexplained, whole);
  }
  match.interval = match.ratio.interval();
  match.verdict = verdict_of(match.interval);
  const double taken_out = match.ratio.as_measured / match.ratio.value;
  if (match.verdict == Verdict::slower) {
    match.cause = cause_of(other, base, 1 / taken_out);
  } else if (match.verdict == Verdict::faster) {
    match.cause = cause_of(base, other, taken_out);
  }
  if (!match.cause.empty()) {
    const bool slower = match.verdict == Verdict::slower;
    match.cause_is_capacity =
        is_down_to_capacity(match.cause, slower ? other : base, slower ? base : other);
  }
  return match;
}

bool Match::is_down_to_ranks() const {
  return cause_is_capacity && base->typical().rank_count() != other->typical().rank_count();
}

std::string because_text(const Match& match) {
  if (match.is_down_to_ranks()) {
    return ", with " + counted(match.other->typical().rank_count(), "rank") + " against " +
           with_commas(match.base->typical().rank_count());
  }
  if (match.cause_is_capacity) {
    const LimitKind kind = (match.verdict == Verdict::slower ? match.other : match.base)
                               ->typical()
                               .limits.front()
                               .kind;
    return ", because " + match.cause + " runs on " +
           counted(capacity_for(match.cause, match.other->typical(), kind),
                   kind == LimitKind::cores ? "core" : "worker") +
           fmt::format(" instead of {:g}", capacity_for(match.cause, match.base->typical(), kind));
  }
  return match.cause.empty() ? "" : ", because of " + match.cause;
}

Comparison compare_sides(const Side& base, const Side& other) {
  Comparison comparison{.other = &other};
  comparison.caveats = work_differences(base.first(), base.label, other.first(), other.label);
  std::map<Params, const PooledPoint*> base_points = by_pairing_key(base, other);
  std::map<Params, const PooledPoint*> other_points = by_pairing_key(other, base);
  for (const PooledPoint& point : base.points) {
    const PooledPoint* partner = other_points[pairing_key(point.params, base, other)];
    if (point.is_measured() && partner != nullptr && partner->is_measured()) {
      comparison.points.push_back(match_of(base, point, other, *partner));
    }
    list_if_left_out({&base, &point}, partner, comparison);
  }
  for (const PooledPoint& point : other.points) {
    list_if_left_out({&other, &point}, base_points[pairing_key(point.params, base, other)],
                     comparison);
  }
  if (std::ranges::any_of(comparison.points, may_be_down_to_first_touches)) {
    comparison.caveats.push_back(
        {kSlowFirstTouch,
         "The slower side's dataset was slow on first touch, and the faster side may have found "
         "those items cached. Read the whole dataset once, then measure both again."});
  }

  std::map<Params, const PooledPoint*> other_best;
  for (const PooledPoint* best : best_points(other)) {
    other_best[best->workload] = best;
  }
  for (const PooledPoint* best : best_points(base)) {
    if (const PooledPoint* partner = other_best[best->workload]) {
      comparison.best.push_back(match_of(base, *best, other, *partner));
    }
  }
  if (are_scripts(base, other)) {
    comparison.changes = changes_in(base, comparison);
  }
  return comparison;
}

}  // namespace funnel
