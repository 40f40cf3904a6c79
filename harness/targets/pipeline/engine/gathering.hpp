// Decides whether and how a point's samples are gathered into batches.
#pragma once

#include <optional>
#include <span>

#include "targets/pipeline/engine/collator.hpp"
#include "targets/pipeline/engine/stage_runner.hpp"

namespace funnel {

// Opens the runner's batch stages for the samples that the examples show. Gives nothing for a
// pipeline that has no batch stage and whose samples vary in shape.
std::optional<CollateSettings> open_for_batches(StageRunner& runner,
                                                std::span<const Packet> examples);

// Whether the last sample stage is given its place in the batch to write to.
bool writes_into_batch(const StageRunner& runner, const CollateSettings& settings);

}  // namespace funnel
