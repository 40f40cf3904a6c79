// All that Funnel concludes from several results. Pure functions of the files' content.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "experiment/compare/ratio.hpp"
#include "experiment/compare/side.hpp"

namespace funnel {

struct Match {
  const PooledPoint* base = nullptr;
  const PooledPoint* other = nullptr;
  RateRatio ratio;
  Interval interval;
  Verdict verdict = Verdict::unclear;
  // A stage's name, or empty.
  std::string cause;
  // Whether that is by the cores or workers that it has, and not by its time per item.
  bool cause_is_capacity = false;

  [[nodiscard]] bool is_down_to_ranks() const;
  [[nodiscard]] std::string emulation_mark() const {
    return std::max(base->typical().emulation_mark(), other->typical().emulation_mark());
  }
};

Match match_of(const Side& base_side, const PooledPoint& base, const Side& other_side,
               const PooledPoint& other);

// ", because of decode", or nothing.
std::string because_text(const Match& match);

// A point that has no ratio.
struct LeftOut {
  const Side* side = nullptr;
  const PooledPoint* point = nullptr;
};

// One side against the base.
struct Comparison {
  const Side* other = nullptr;
  // Where the two did not do the same work. To be shown before any number.
  std::vector<Warning> caveats;
  // Of two scripts: what changed from the base to the other, as sentences.
  std::vector<std::string> changes;
  std::vector<Match> points;
  // Best against best, for each workload that both measured.
  std::vector<Match> best;
  // Those that only `side` measured, and that did not fail on the other.
  std::vector<LeftOut> unmatched;
  // Those that failed on `side`; the message is the point's.
  std::vector<LeftOut> failed;
  // Those that `side` lists without having run them, and that the other did not measure either.
  std::vector<LeftOut> not_run;
};

Comparison compare_sides(const Side& base, const Side& other);

}  // namespace funnel
