#pragma once

#include <span>
#include <vector>

#include "core/spec/measurement.hpp"
#include "core/spec/point_spec.hpp"
#include "targets/pipeline/engine/peers.hpp"

namespace funnel {

// Measures the points in turn, a cycle of each at a time, so that drift affects them alike. It
// stops when all are precise or their time is up.
std::vector<Measurement> measure(std::span<const PointSpec> points, Peers* peers = nullptr);

}  // namespace funnel
