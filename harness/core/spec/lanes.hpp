// What follows from a point's lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/spec/point_spec.hpp"

namespace funnel {

// As far as the stages declare it.
bool has_images(const PointSpec& point);

// Sample lanes come before batch lanes.
std::size_t sample_lane_count(const PointSpec& point);

// How many of a lane's items or batches may be finished in one burst.
int lap_of(const PointSpec& point, std::size_t lane);

// The most items that the sample lanes and their queues hold at once.
std::uint64_t items_in_flight(const PointSpec& point);

// How many batches can be in use at once: being filled, queued, or inside a batch stage.
std::size_t pooled_batches(const PointSpec& point);

// The size of that pool, where the samples' shape is declared; otherwise zero.
std::uint64_t pooled_bytes(const PointSpec& point);

}  // namespace funnel
