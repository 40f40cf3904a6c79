// Times every stage alone, a pass at a time, between the pipeline's stretches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "targets/pipeline/engine/rank_sync.hpp"
#include "targets/pipeline/engine/schedule.hpp"
#include "targets/pipeline/engine/solo_timer.hpp"

namespace funnel {

// What passes have spent on the timings that may be too long to repeat in each of them.
struct PassCosts {
  double batch_stage_seconds = 0;
  double other_cache_seconds = 0;
  Tally other_cache;
};

class Passes {
 public:
  Passes(StageRunner& runner, SoloTimer& solo) : runner_(&runner), solo_(&solo) {}

  // A round without its window, on the items from `position` of the feed. It has a last stage for
  // collate. The point has taken elapsed_seconds so far.
  Round run(const PassPlan& plan, std::uint64_t position, double elapsed_seconds, PassCosts& costs,
            const RankSync& ranks);

  // Only where Funnel cannot manage the source's cache.
  std::optional<Warning> check_first_touch();

 private:
  Tally time_loaded(std::size_t stage, const LoadedPlan& plan, std::uint64_t position,
                    std::uint32_t cache, const RankSync& ranks);
  [[nodiscard]] bool needs_fresh_items() const;
  // As far from the pipeline's items as the dataset allows.
  [[nodiscard]] std::uint64_t fresh_position() const;

  StageRunner* runner_;
  SoloTimer* solo_;
  std::uint64_t fetched_ = 0;
};

}  // namespace funnel
