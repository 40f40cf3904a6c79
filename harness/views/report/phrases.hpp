// Words and numbers that several parts of a report share. Each copes with a point that has only a
// rate.
#pragma once

#include <optional>
#include <string>

#include "results/result/result.hpp"
#include "views/document/line_chart.hpp"

namespace funnel::reporting {

// "67%", "<1%".
std::string share_text(double share);

Reading reading_of(const Throughput& measured);
// "117 to 157", or "none".
std::string interval_text(const Throughput& measured);
// "136", or "919 (emulated)" if an emulated stage sets it.
std::string measured_text(const Analysis& analysis);
// "138 (+2.1%)", or nothing.
std::string predicted_text(const Analysis& analysis);
// "decode (CPU)", or nothing.
std::string slowest_if_known(const Analysis& analysis);
// "model (emulated)".
std::string stage_name(const StageCost& stage);
// For a point without figures: "failed", "out of memory" or "not run".
std::string absence_text(const PointResult& point);
// " at size 224", or nothing.
std::string at_text(const Params& params);
// The time of the stage that takes longest.
double longest_stage(const Analysis& analysis);

}  // namespace funnel::reporting
