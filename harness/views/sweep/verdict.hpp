// The answer for one point, in sentences.
#pragma once

#include <string>
#include <vector>

#include "results/result/result.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// The slowest stage, and how much of the time the GPU waits or how a script's loop spends it.
std::string verdict_text(const Analysis& analysis, const Params& workload = {});
// The slowest stage's costliest part, a script's costliest function, or nothing.
std::string part_text(const Analysis& analysis);
// The rate with its interval, and the settings.
KeyFigure rate_figure(const PointResult& point, const Result& result);
// What stages add to the rate, such as a second unit, latency or the share of padding, or nothing.
std::string units_text(const Analysis& analysis);
// Whether its lead may be noise, its prediction, and its ranks' pace. Each may be empty.
std::vector<std::string> remarks_on_rate(const PointResult& point, const Result& result);
// What would widen the tightest limit.
std::string remedy_text(const PointResult& best, const Result& result);
// What the page cache or the network had to do with the figures, or nothing.
std::string cache_text(const Analysis& analysis, const Result& result);

}  // namespace funnel::reporting
