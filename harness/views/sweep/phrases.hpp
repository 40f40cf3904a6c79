// Words and numbers that several parts of an answer share. All but slowest_text cope with a point
// that has only a rate.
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
// "CPU", "emulated GPU".
std::string resource_label(const Limit& limit);
// "decode (CPU)", "model (emulated GPU), tied with decode".
std::string slowest_text(const Analysis& analysis);
// The same, or nothing.
std::string slowest_if_known(const Analysis& analysis);
// "model (emulated)".
std::string slowest_stage(const Analysis& analysis);
std::string stage_name(const StageCost& stage);
// "5.2 TFLOP/s", "12 GB/s" or nothing.
std::string speed_text(const StageCost& stage);
// For a point without figures: "failed", "out of memory" or "not run".
std::string absence_text(const PointResult& point);
// The settings in which a workload's points differ: "batch 64, 2 threads".
std::string settings_text(const PointResult& point, const Result& result);
// A point's settings without those that all the points share.
Params distinguishing(const Params& params, const Result& result);
// " at size 224", or nothing.
std::string at_text(const Params& params, ThreadsAre kind = ThreadsAre::threads);
// The same for a point's telling parameters.
std::string at_text(const Params& params, const Result& result);
// What stands for a warning where there is no room for all of it.
std::string first_sentence(const std::string& text);
// The time of the stage that takes longest.
double longest_stage(const Analysis& analysis);

}  // namespace funnel::reporting
