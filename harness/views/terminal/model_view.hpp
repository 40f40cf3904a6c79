// Tables of what the models and copies reached, and on what.
#pragma once

#include <string>

#include "base/terminal.hpp"
#include "results/result/result.hpp"

namespace funnel {

// For each swept back end, its best rate and its speed-up over the slowest. Empty without one.
std::string speed_up_view(const Result& result, const Style& style);

// Each stage's best TFLOP/s or GB/s, for each combination of the stages' settings.
std::string device_rates_view(const Result& result, const Style& style);

// Each point's rate beside the time of one batch, or nothing.
std::string latency_view(const Result& result, const Style& style);

// The libraries, algorithms and GPUs of one point.
std::string what_ran_view(const Analysis& analysis);

}  // namespace funnel
