#include "planning/plan/memory_need.hpp"

#include "core/spec/format.hpp"
#include "core/spec/lanes.hpp"

namespace funnel {

namespace {

// One sample of the stage's output, in the host's memory. Zero if it is not known.
double declared_bytes(const StageSpec& stage) {
  funnel_buffer output = stage.output;
  return output.memory != FUNNEL_MEMORY_DEVICE && pack(output) ? static_cast<double>(output.bytes)
                                                               : 0;
}

// Zero if the stage may only pass its input on.
double made_bytes(const PointSpec& point, std::size_t stage,
                  std::span<const std::uint64_t> seen_bytes) {
  const StageSpec& spec = point.stages[stage];
  if (!spec.is_batch() && stage < seen_bytes.size()) {
    return static_cast<double>(seen_bytes[stage]);
  }
  return spec.has(FUNNEL_TRAIT_KEEPS_FORMAT) ? 0 : declared_bytes(spec);
}

double gathered_bytes(const PointSpec& point) {
  const std::size_t lanes = sample_lane_count(point);
  if (lanes > 0) {
    return declared_bytes(point.stages[point.lanes[lanes - 1].end - 1]);
  }
  funnel_buffer input = point.stages.front().input;
  return pack(input) ? static_cast<double>(input.bytes) : 0;
}

}  // namespace

MemoryNeed memory_need(const PointSpec& point, std::span<const std::uint64_t> seen_bytes) {
  constexpr double kIdLabelAndSeed = 24;
  const double batch_size = point.environment.batch_size;
  const std::size_t sample_lanes = sample_lane_count(point);
  MemoryNeed need{.batches = static_cast<double>(pooled_batches(point)) * batch_size *
                             (gathered_bytes(point) + kIdLabelAndSeed)};
  double last_made = 0;
  for (std::size_t index = 0; index < point.lanes.size(); ++index) {
    const LaneSpec& lane = point.lanes[index];
    const double items = lane.batch ? batch_size : 1;
    // The queue in front of the first batch lane is the pool of batches.
    if (index != sample_lanes) {
      need.queues += lane.queue * last_made * items;
    }
    for (std::size_t stage = lane.first; stage < lane.end; ++stage) {
      last_made = made_bytes(point, stage, seen_bytes);
      // A worker has one buffer in the pipeline, and one for timing the stage alone. The last
      // sample stage writes straight into a batch in place of the first.
      const bool gathers = index + 1 == sample_lanes && stage + 1 == lane.end;
      (lane.batch ? need.batches : need.workers) +=
          (gathers ? 1 : 2) * lane.workers * last_made * items;
    }
  }
  return need;
}

}  // namespace funnel
