#pragma once

#include <span>
#include <vector>

#include "engine/peers.hpp"
#include "spec/measurement.hpp"
#include "spec/point_spec.hpp"

namespace funnel {

// Measures the points in turn, a cycle of each at a time, so that drift affects them alike. It
// stops when all are precise or their time is up.
std::vector<Measurement> measure(std::span<const PointSpec> points, Peers* peers = nullptr);

}  // namespace funnel
