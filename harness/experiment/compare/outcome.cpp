#include "experiment/compare/outcome.hpp"

#include <fmt/core.h>

#include <set>

#include "experiment/compare/differences.hpp"
#include "results/result/warnings.hpp"

namespace funnel {

namespace {

// Each kind once.
void add_disturbances(const Side& side, std::vector<Warning>& caveats) {
  std::set<std::string> said;
  for (const StoredResult& file : side.files) {
    for (const Warning& warning : warnings_of(file.result)) {
      if (is_disturbance(warning) && said.insert(warning.id).second) {
        caveats.push_back({warning.id, "In " + file.file + ": " + warning.message});
      }
    }
  }
}

void add_stragglers(const Side& side, std::vector<Warning>& caveats) {
  for (const StoredResult& file : side.files) {
    for (const PointResult& point : file.result.points) {
      if (point.analysis && point.analysis->scaling &&
          !point.analysis->scaling->stragglers.empty()) {
        const Analysis& analysis = *point.analysis;
        caveats.push_back(
            {"straggler", fmt::format("Rates, ratios and costs are of all ranks' total. In {}, at "
                                      "{}, {} would hold synchronous training to {:.0f}% of it.",
                                      file.file, point_text(point.params, file.result),
                                      rank_name(analysis.scaling->stragglers.front(), file.result),
                                      100 * analysis.bounded().items_per_second /
                                          analysis.measured.items_per_second)});
        return;
      }
    }
  }
}

}  // namespace

Outcome outcome_of(std::span<const Side> sides, std::optional<double> gate_percent) {
  Outcome outcome{.sides = sides, .standings = standings_of(sides)};
  for (const Side& other : sides.subspan(1)) {
    const Comparison& added = outcome.comparisons.emplace_back(compare_sides(sides.front(), other));
    outcome.caveats.insert(outcome.caveats.end(), added.caveats.begin(), added.caveats.end());
  }
  for (Standings& standings : outcome.standings) {
    standings.did_other_work = !outcome.caveats.empty();
  }
  for (const Side& side : sides) {
    outcome.caveats.insert(outcome.caveats.end(), side.notes.begin(), side.notes.end());
    if (sides.size() > 1) {
      add_disturbances(side, outcome.caveats);
    }
    if (sides.size() > 1 || side.price) {
      add_stragglers(side, outcome.caveats);
    }
    if (&side != &sides.front() && side.files.front().file == sides.front().files.front().file) {
      outcome.caveats.push_back(
          {"same_run", side.files.front().file + " is being compared with itself."});
    }
  }
  if (gate_percent) {
    outcome.gate = gate_of(outcome.comparisons, *gate_percent);
  }
  return outcome;
}

}  // namespace funnel
