// The pictures of one result. Each owns what it draws.
#pragma once

#include <string>

#include "results/result/result.hpp"
#include "views/document/document.hpp"
#include "views/document/line_chart.hpp"

namespace funnel::reporting {

// The rate that fills a funnel's width, and the time that sets its unit.
struct FunnelScale {
  double widest = 0;
  double longest_seconds = 0;

  // Grows to suit this funnel too.
  void include(const Analysis& analysis);
};

// These are for a point whose analysis is explained.
Figure funnel_figure(const PointResult& point, const Result& result, FunnelScale scale = {});
Figure time_figure(const PointResult& point);
// The parts of the funnel's caption: what its times are, and why a limit is not what they give.
std::string funnel_times_text(const Analysis& analysis);
std::string funnel_mismatch_text(const Analysis& analysis);

// The points that differ from this one only in their threads.
Series threads_series(const PointResult& point, const Result& result);
// For the best point's workload; nothing without two thread counts.
Figure threads_figure(const PointResult& best, const Result& result);

// Nothing if it would have one cell.
Figure heat_map(const Result& result, const std::string& unit);
// Every point's rate: a column per batch size, and a row per combination of the other settings.
// One point must have been measured.
Blocks grid_tables(const Result& result);

}  // namespace funnel::reporting
