#include "views/report/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "views/terminal/verdict_view.hpp"

namespace funnel::reporting {

std::string share_text(double share) {
  if (share > 0.995 && share < 1) {
    return ">99%";
  }
  return share < 0.0095 ? "<1%" : percent_text(share);
}

Reading reading_of(const Throughput& measured) {
  return {measured.items_per_second, measured.low, measured.high};
}

std::string interval_text(const Throughput& measured) {
  return measured.low && measured.high
             ? rate_text(*measured.low) + " to " + rate_text(*measured.high)
             : "none";
}

std::string measured_text(const Analysis& analysis) {
  return rate_text(analysis.measured.items_per_second) + analysis.emulation_mark();
}

std::string predicted_text(const Analysis& analysis) {
  return analysis.predicted > 0 ? fmt::format("{} ({:+.1f}%)", rate_text(analysis.predicted),
                                              analysis.prediction_error() * 100)
                                : "";
}

std::string slowest_if_known(const Analysis& analysis) {
  return analysis.is_explained() ? slowest_text(analysis) : "";
}

std::string stage_name(const StageCost& stage) {
  return stage.record.name + (stage.record.emulated ? " (emulated)" : "");
}

std::string absence_text(const PointResult& point) {
  if (!point.failure) {
    return point.forecast ? "not run; predicted " + rate_text(point.forecast->items_per_second) +
                                (point.forecast->emulated ? " (emulated)" : "")
                          : "not run";
  }
  return point.failure->out_of_memory ? "out of memory" : "failed";
}

std::string at_text(const Params& params) {
  return params.empty() ? "" : " at " + params_text(params);
}

double longest_stage(const Analysis& analysis) {
  return analysis.stages.empty() ? 0 : std::ranges::max(analysis.stages, {}, &StageCost::wall).wall;
}

}  // namespace funnel::reporting
