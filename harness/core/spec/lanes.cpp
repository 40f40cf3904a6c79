#include "core/spec/lanes.hpp"

#include <algorithm>
#include <array>

#include "core/spec/format.hpp"

namespace funnel {

bool has_images(const PointSpec& point) {
  return std::ranges::any_of(point.stages, [](const StageSpec& stage) {
    return std::ranges::any_of(
        std::array{stage.input, stage.output}, [](const funnel_buffer& format) {
          return format.kind == FUNNEL_KIND_IMAGE || format.layout != FUNNEL_LAYOUT_NONE;
        });
  });
}

std::size_t sample_lane_count(const PointSpec& point) {
  return std::ranges::count(point.lanes, false, &LaneSpec::batch);
}

int lap_of(const PointSpec& point, std::size_t lane) {
  const bool has_own_workers = !point.stages.empty() && point.stages.front().gives_batches;
  return std::max(point.lanes[lane].workers,
                  has_own_workers ? point.stages.front().inner_threads : 1);
}

std::uint64_t items_in_flight(const PointSpec& point) {
  std::uint64_t items = 0;
  for (const LaneSpec& lane : point.lanes) {
    items += lane.batch ? 0 : lane.workers + lane.queue;
  }
  return items;
}

std::size_t pooled_batches(const PointSpec& point) {
  if (point.lanes.front().batch) {
    return 1;
  }
  const int batch_size = point.environment.batch_size;
  int filling = 0;
  int held = 0;
  bool still_pooled = true;
  for (const LaneSpec& lane : point.lanes) {
    if (!lane.batch) {
      filling = (lane.workers + batch_size - 1) / batch_size;
    } else if (still_pooled) {
      held += lane.queue + lane.workers;
      for (std::size_t index = lane.first; index < lane.end; ++index) {
        const StageSpec& stage = point.stages[index];
        still_pooled = still_pooled && stage.has(FUNNEL_TRAIT_KEEPS_FORMAT) &&
                       stage.output.memory != FUNNEL_MEMORY_DEVICE;
      }
    }
  }
  // One spare at least, so that a slow last sample does not hold up the other workers.
  return static_cast<std::size_t>(filling) + std::max(held, 1);
}

std::uint64_t pooled_bytes(const PointSpec& point) {
  const auto first_batch = std::ranges::find_if(point.stages, &StageSpec::is_batch);
  funnel_buffer sample =
      first_batch == point.stages.end() ? point.stages.back().output : first_batch->input;
  return pack(sample) ? sample.bytes * point.environment.batch_size * pooled_batches(point) : 0;
}

}  // namespace funnel
