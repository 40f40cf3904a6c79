// The ratio of two points' rates, with an interval that allows for drift between runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/analysis/throughput.hpp"

namespace funnel {

// From this many runs on, a side's own spread stands in for the noise margin.
inline constexpr std::size_t kRunsForSpread = 3;

enum class Verdict : std::uint8_t { faster, slower, same, unclear };
std::string to_text(Verdict verdict);

struct Conditions {
  // Whether the reference work tells drift: one machine, and one build of that work.
  bool same_machine = false;
  // Whether other processes disturbed a run, which the reference work does not see.
  bool busy = false;
  // How much of the tightest limit's time is CPU time, and so follows the machine's speed.
  double cpu_share = 0;
  // For other machines of the same kind, whose speed then only widens the interval.
  bool same_kind = false;
  // Without reference work, as in plain benchmarks: whether the runs are from one machine at least.
  bool same_host = false;
};

struct Interval {
  double low = 0;
  double high = 0;
};

// Other ÷ base.
struct RateRatio {
  // With the drift taken out, as far as the runs show that it mattered.
  double value = 1;
  double as_measured = 1;
  // How much faster the machine itself was for the other side.
  std::optional<double> drift;

  // These are on a log scale. Chance, as a standard error with its degrees of freedom:
  double error = 0;
  double freedom = 1;
  // What the runs cannot show:
  double margin = 0;
  // What drift or a cache may account for, but was not taken out:
  double unexplained = 0;

  // The 95% interval; for several points, one that holds for them all at once.
  [[nodiscard]] Interval interval(std::size_t points = 1) const;
};

RateRatio ratio_of(std::span<const Throughput> base, std::span<const Throughput> other,
                   const Conditions& conditions);
Verdict verdict_of(const Interval& interval);

}  // namespace funnel
