#include "targets/pipeline/engine/passes.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "targets/pipeline/engine/first_touch.hpp"

namespace funnel {

namespace {

template <typename Body>
double seconds_for(const Body& body) {
  const double start = wall_seconds();
  body();
  return wall_seconds() - start;
}

}  // namespace

Round Passes::run(const PassPlan& plan, std::uint64_t position, double elapsed_seconds,
                  PassCosts& costs, const RankSync& ranks) {
  const std::vector<StageSpec>& stages = runner_->spec().stages;
  const std::optional<DatasetInfo>& dataset = runner_->dataset();
  Round round{.stages = std::vector<StageRound>(stages.size() + 1)};

  if (ranks.all(dataset && dataset->time_both_caches &&
                costs.other_cache_seconds <= 0.06 * elapsed_seconds)) {
    const Tally& known = costs.other_cache;
    const double rate = known.items == 0 ? 0 : known.window_items / known.window_seconds;
    costs.other_cache_seconds += seconds_for([&] {
      round.other_cache = time_loaded(
          0, plan_loaded(stages.front().workers, rate, 0.01), position,
          dataset->cache == FUNNEL_CACHE_COLD ? FUNNEL_CACHE_WARM : FUNNEL_CACHE_COLD, ranks);
    });
    costs.other_cache += round.other_cache;
  }

  Tallies solo(round.stages.size());
  ranks.meet();
  solo_->time_sample_stages(needs_fresh_items() ? fresh_position() : position, plan.solo_items,
                            plan.recorded_items, solo);
  fetched_ += std::max(plan.solo_items, plan.recorded_items);
  const bool times_batches = ranks.any(costs.batch_stage_seconds <= 0.25 * elapsed_seconds);
  if (times_batches) {
    costs.batch_stage_seconds +=
        seconds_for([&] { solo_->time_batch_stages(plan.solo_batches, solo); });
  }
  for (std::size_t stage = plan.loaded.size(); stage-- > 0;) {
    // A stream arrives during the later stages too, so only by itself does it show the link's rate.
    const bool streams = stage == 0 && dataset && !runner_->has_indexes() &&
                         stages[stage].traits.resource == FUNNEL_RESOURCE_NETWORK;
    if ((stages[stage].workers > 1 || streams) && (times_batches || !stages[stage].is_batch())) {
      const double seconds = seconds_for([&] {
        round.stages[stage].loaded =
            time_loaded(stage, plan.loaded[stage], position, FUNNEL_CACHE_UNSPECIFIED, ranks);
      });
      costs.batch_stage_seconds += stages[stage].is_batch() ? seconds : 0;
    }
  }
  solo_->forget();

  for (std::size_t stage = 0; stage < solo.size(); ++stage) {
    round.stages[stage].solo = solo[stage];
  }
  return round;
}

std::optional<Warning> Passes::check_first_touch() {
  if (!needs_fresh_items()) {
    return std::nullopt;
  }
  const auto fetch_next = [this]() -> std::optional<Fetches> {
    const std::uint64_t id = runner_->feed().id_at(fresh_position());
    ++fetched_;
    Fetches fetches{};
    for (double& fetch : fetches) {
      const std::optional<double> seconds = solo_->time_item(id, 1);
      if (!seconds) {
        return std::nullopt;
      }
      fetch = *seconds;
    }
    return fetches;
  };
  constexpr std::uint64_t kMostItems = 200;
  return find_slow_first_touch(fetch_next, std::min(runner_->feed().count(), kMostItems),
                               std::min(runner_->spec().environment.measure.max_seconds / 10, 1.0));
}

Tally Passes::time_loaded(std::size_t stage, const LoadedPlan& plan, std::uint64_t position,
                          std::uint32_t cache, const RankSync& ranks) {
  const bool fresh = stage == 0 && needs_fresh_items();
  Tally tally =
      solo_->time_loaded(stage, plan.seconds,
                         {fresh ? fresh_position() : position, plan.expected_items, cache}, ranks);
  fetched_ += fresh ? static_cast<std::uint64_t>(tally.items) : 0;
  return tally;
}

bool Passes::needs_fresh_items() const {
  return runner_->has_indexes() && runner_->dataset()->cache_is_unmanaged;
}

std::uint64_t Passes::fresh_position() const { return (runner_->feed().count() / 2) + fetched_; }

}  // namespace funnel
