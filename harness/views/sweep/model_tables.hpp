// Tables of what the models and copies reached, and on what.
#pragma once

#include "results/result/result.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// For each swept back end, its best rate and its speed-up over the slowest. Empty without one.
Section speed_up_table(const Result& result);

// Each stage's best TFLOP/s or GB/s, for each combination of the stages' settings.
Section device_rates_table(const Result& result);

// Each point's rate beside the time of one batch, or nothing.
Section latency_table(const Result& result);

// The libraries, algorithms and GPUs of one point.
List what_ran(const Analysis& analysis);

}  // namespace funnel::reporting
