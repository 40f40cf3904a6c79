#include "experiment/compare/gate.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace funnel {

namespace {

// With a straggler, synchronous training gets less than the total. Where that is uncertain, the
// gate passes.
double change_of_pace(const Match& match) {
  const auto share = [](const Analysis& analysis, std::optional<double> Throughput::* end) {
    const Throughput& paced = analysis.bounded();
    return &paced == &analysis.measured
               ? 1
               : (paced.*end).value_or(paced.items_per_second) / analysis.measured.items_per_second;
  };
  return std::min(1.0, share(match.other->typical(), &Throughput::high) /
                           share(match.base->typical(), &Throughput::low));
}

void judge(const Match& match, const std::string& label, Gate& gate) {
  const double pace = change_of_pace(match);
  const Interval interval = match.ratio.interval(gate.points);
  gate.judge(label, match.base->params, match.ratio.value * pace,
             {interval.low * pace, interval.high * pace},
             pace < 1 ? ", at a straggler's pace" : because_text(match));
}

}  // namespace

void Gate::judge(const std::string& label, const Params& params, double ratio,
                 const Interval& interval, const std::string& remark) {
  const double threshold = 1 - (percent / 100);
  if (interval.low >= threshold) {
    return;
  }
  const bool past = interval.high < threshold;
  (past ? trips : doubts)
      .push_back({label, params, past ? "slower" : "unclear",
                  fmt::format("{:.2f}× ({:.2f} to {:.2f}){}", ratio, interval.low, interval.high,
                              remark)});
}

Gate gate_of(std::span<const Comparison> comparisons, double percent) {
  Gate gate{.percent = percent};
  for (const Comparison& comparison : comparisons) {
    gate.points += comparison.points.size();
    gate.threads_are = threads_in(comparison.other->first());
  }
  for (const Comparison& comparison : comparisons) {
    const std::string& label = comparison.other->label;
    for (const Match& match : comparison.points) {
      judge(match, label, gate);
    }
    for (const LeftOut& failed : comparison.failed) {
      if (failed.side == comparison.other) {
        gate.trips.push_back({label, failed.point->params, "failed", *failed.point->error});
      }
    }
    for (const LeftOut& alone : comparison.unmatched) {
      if (alone.side != comparison.other) {
        gate.trips.push_back(
            {label, alone.point->params, "vanished", "only " + alone.side->label + " measured it"});
      }
    }
  }
  return gate;
}

}  // namespace funnel
