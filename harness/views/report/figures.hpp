// The pictures of one result. Each owns what it draws.
#pragma once

#include <optional>
#include <string>

#include "views/document/document.hpp"
#include "views/document/line_chart.hpp"
#include "views/report/subject.hpp"

namespace funnel::reporting {

// The rate that fills a funnel's width, and the time that sets its unit.
struct FunnelScale {
  double widest = 0;
  double longest_seconds = 0;

  // Grows to suit this funnel too.
  void include(const Analysis& analysis);
};

// These two are for a point whose analysis is explained.
Figure funnel_figure(const PointResult& point, FunnelScale scale = {});
Figure time_figure(const PointResult& point);

// For a point that ranks ran.
Figure ranks_figure(const PointResult& point, const Result& result);

// The points that differ from this one only in their threads.
Series threads_series(const PointResult& point, const Result& result);
// For the best point's workload; nothing without two thread counts.
std::optional<Figure> threads_figure(const PointResult& best, const Result& result);

// Nothing if it would have one cell.
std::optional<Figure> heat_map(const Subject& subject);

}  // namespace funnel::reporting
