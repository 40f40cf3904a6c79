// The answer for one point, in sentences.
#pragma once

#include <string>

#include "results/result/result.hpp"

namespace funnel {

// "decode (CPU)", "model (emulated GPU), tied with decode".
std::string slowest_text(const Analysis& analysis);
std::string resource_label(const Limit& limit);

// The slowest stage's costliest part, a script's costliest function, or nothing.
std::string part_text(const Analysis& analysis);
// How much of the time the GPU is without work, how a script's loop spends it, or nothing.
std::string gpu_wait_text(const Analysis& analysis);
// The settings in which a workload's points differ.
std::string settings_text(const PointResult& point);
// The rate with its interval, and the settings.
std::string best_text(const PointResult& point, bool is_only_point);
// What stages add to the rate, such as a second unit, latency or the share of padding, or nothing.
std::string units_text(const Analysis& analysis);
// That the best point's lead over a cheaper one may be noise, or nothing.
std::string doubt_text(const PointResult& best, const Result& result, const char* called = "that");
std::string prediction_text(const Analysis& analysis);
// What would widen the tightest limit.
std::string remedy_text(const PointResult& best, const Result& result);
// What the page cache or the network had to do with the figures, or nothing.
std::string cache_text(const Analysis& analysis, const Result& result);

}  // namespace funnel
