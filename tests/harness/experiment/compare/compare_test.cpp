#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "base/json.hpp"
#include "core/analysis/statistics.hpp"
#include "experiment/compare/outcome.hpp"
#include "results/file/result_json.hpp"
#include "results/result/recording.hpp"
#include "support/timings.hpp"

namespace funnel::test {
namespace {

constexpr Conditions kOneMachine{.same_machine = true, .cpu_share = 1};

// speed is the machine's.
Throughput run_at(double rate, double speed = 1) {
  Throughput run{.items_per_second = rate, .rounds = 10, .reference_seconds = 0.001 / speed};
  run.set_margin(0.02);
  return run;
}

Verdict verdict_for(const std::vector<Throughput>& base, const std::vector<Throughput>& other,
                    const Conditions& conditions) {
  return verdict_of(ratio_of(base, other, conditions).interval());
}

TEST(StudentT, MatchesPublishedTablesFarIntoTheTail) {
  EXPECT_NEAR(student_t(1), 12.706, 1e-3);
  EXPECT_NEAR(student_t(4, 0.0005), 8.610, 1e-3);
  EXPECT_NEAR(student_t(120, 0.0005), 3.373, 1e-3);
  EXPECT_NEAR(student_t(1e9), 1.96, 3e-3);
}

TEST(Ratio, SingleRunsThatDriftedAreUnclearThoughTheirOwnIntervalsAreFarApart) {
  EXPECT_EQ(verdict_for({run_at(100)}, {run_at(85)}, {}), Verdict::unclear);
  EXPECT_EQ(verdict_for({run_at(100)}, {run_at(119)}, {}), Verdict::unclear);
  EXPECT_EQ(verdict_for({run_at(100)}, {run_at(100)}, kOneMachine), Verdict::unclear);
  EXPECT_EQ(verdict_for({run_at(100)}, {run_at(75)}, {}), Verdict::slower);
}

TEST(Ratio, ASteadyMachineNarrowsTheMarginUnlessItWasBusy) {
  EXPECT_EQ(verdict_for({run_at(100)}, {run_at(85)}, kOneMachine), Verdict::slower);
  EXPECT_EQ(verdict_for({run_at(100)}, {run_at(85)}, {true, true, 1}), Verdict::unclear);
}

TEST(Ratio, DriftBetweenSingleRunsWidensTheIntervalAndLeavesTheRatio) {
  for (const double rate : {60.0, 100.0}) {
    const std::vector base{run_at(100)};
    const std::vector other{run_at(rate, 0.6)};
    EXPECT_NEAR(ratio_of(base, other, kOneMachine).value, rate / 100, 1e-9);
    EXPECT_EQ(verdict_for(base, other, kOneMachine), Verdict::unclear);
  }
  // A slower CPU is no excuse where a GPU is the limit, or where it is another machine's.
  EXPECT_EQ(verdict_for({run_at(100)}, {run_at(60, 0.6)}, {true, false, 0}), Verdict::slower);
  EXPECT_EQ(verdict_for({run_at(100)}, {run_at(60, 0.6)}, {false, false, 1}), Verdict::slower);
}

TEST(Ratio, RepeatsMadeInASlowSpellAreNotCalledSlower) {
  const std::vector base{run_at(100, 1), run_at(101, 0.999), run_at(99, 1.001)};
  const std::vector other{run_at(70, 0.7), run_at(70.5, 0.7), run_at(69.5, 0.701)};
  EXPECT_EQ(verdict_for(base, other, kOneMachine), Verdict::unclear);
}

TEST(Ratio, TheIntervalCoversTheTruthWhateverTheMachinesSpeedDoesToTheRate) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (const double slope : {0.0, 0.5, 1.0}) {
    constexpr int kTrials = 300;
    int covered = 0;
    int caught = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<Throughput> base;
      std::vector<Throughput> other;
      for (int run = 0; run < 10; ++run) {
        const double speed = std::exp(0.2 * normal(random));
        const double rate = std::pow(speed, slope) * std::exp(0.04 * normal(random));
        (run < 5 ? base : other).push_back(run_at(run < 5 ? rate : 0.8 * rate, speed));
      }
      const Interval interval = ratio_of(base, other, kOneMachine).interval();
      covered += interval.low <= 0.8 && interval.high >= 0.8 ? 1 : 0;
      caught += interval.high < 1 ? 1 : 0;
    }
    EXPECT_GE(covered, 0.93 * kTrials) << slope;
    EXPECT_GE(caught, 0.95 * kTrials) << slope;
  }
}

TEST(Ratio, MorePointsWidenTheInterval) {
  const RateRatio ratio = ratio_of(std::vector{run_at(100), run_at(103), run_at(97)},
                                   std::vector{run_at(85), run_at(88), run_at(82)}, kOneMachine);
  EXPECT_LT(ratio.interval().high, 0.95);
  EXPECT_GT(ratio.interval(100).high, 1);
  // But never so far that three runs would miss what one would catch.
  EXPECT_LT(ratio.interval(100'000).high, 1.15);
}

TEST(Ratio, RepeatsOnAnotherMachineOfTheSameKindMayHaveMetASlowSpell) {
  const std::vector base{run_at(100), run_at(101), run_at(99)};
  const std::vector other{run_at(82, 0.82), run_at(83, 0.82), run_at(81, 0.82)};
  EXPECT_EQ(verdict_for(base, other, {.cpu_share = 1, .same_kind = true}), Verdict::unclear);
  EXPECT_EQ(verdict_for(base, {run_at(93), run_at(94), run_at(92)}, {}), Verdict::unclear);
}

StoredResult stored(const std::string& label, const std::vector<Timing>& stages, double rate,
                    int cores = 2, int runs = 1) {
  Result result{.label = label, .config = "{}", .context = "{}", .repeat = runs, .complete = true};
  result.machine.usable_cores = result.machine.affinity_cpus = cores;
  result.planned_points = 1;
  result.points.push_back({.params = {{"batch_size", 64}, {"threads", 2}, {"image_size", 128}},
                           .workload = {{"image_size", 128}}});
  std::vector<Measurement> measurements;
  for (int run = 0; run < runs; ++run) {
    Measurement& added =
        measurements.emplace_back(measurement_of(stages, rate * (1 + (0.1 * run)), cores));
    added.dataset = {.items = 3600, .fingerprint = "f"};
    added.gpus = {{.bus_id = "0:1", .sm_clock_mhz = 1000, .throttle_bits = 0x4}};
    added.skipped = {{"bad.jpg", "decode", "empty"}};
    for (Round& round : added.rounds) {
      round.reference_seconds = 0.001;
    }
  }
  record(result, 0, measurements);
  return {label + ".json", result};
}

std::vector<Timing> loader(double decode, double resize, double model_rate = 900) {
  return {{"decode", decode, 0, 2}, {"resize", resize, 0, 2}, emulated_model(model_rate, 1)};
}

std::string cause_between(const StoredResult& base, const StoredResult& other) {
  const std::vector<Side> sides = sides_of({base, other});
  return compare_sides(sides[0], sides[1]).points.at(0).cause;
}

TEST(Cause, IsTheStageThatChangedAndNotTheSlowest) {
  const StoredResult base = stored("a", loader(8, 2), 200);
  const StoredResult changed = stored("b", loader(8, 6), 143);
  EXPECT_EQ(cause_between(base, changed), "resize");
  EXPECT_EQ(cause_between(changed, base), "resize");
  EXPECT_EQ(cause_between(base, stored("b", loader(8, 2, 100), 100)), "model");
}

TEST(Cause, SaysWhenAStageOnlyHasMoreCores) {
  const std::vector<Side> sides =
      sides_of({stored("a", loader(8, 2), 100, 1), stored("b", loader(8, 2), 200, 2)});
  EXPECT_EQ(because_text(compare_sides(sides[0], sides[1]).points.at(0)),
            ", because decode runs on 2 cores instead of 1");
}

TEST(Cause, IsNoStageIfTheStagesAloneDidNotChange) {
  EXPECT_EQ(cause_between(stored("a", loader(8, 2), 200), stored("b", loader(8.1, 2), 100)), "");
}

TEST(FirstTouch, ACacheThatTheSlowerSideFilledDoesNotDecide) {
  const auto verdict_between = [](const StoredResult& base, const StoredResult& other) {
    const std::vector<Side> sides = sides_of({base, other});
    return verdict_of(compare_sides(sides[0], sides[1]).points.at(0).ratio.interval());
  };
  StoredResult slow = stored("slow", loader(8, 2), 100);
  StoredResult fast = stored("fast", loader(4, 1), 190);
  fast.result.points[0].analysis->warnings.push_back({kSlowFirstTouch, ""});
  EXPECT_EQ(verdict_between(slow, fast), Verdict::faster);
  slow.result.points[0].analysis->warnings.push_back({kSlowFirstTouch, ""});
  EXPECT_EQ(verdict_between(slow, fast), Verdict::unclear);
  EXPECT_EQ(verdict_between(fast, slow), Verdict::unclear);
}

TEST(Standings, CostFollowsFromPriceAndRate) {
  std::vector<Side> sides =
      sides_of({stored("small", loader(8, 2), 200), stored("large", loader(2, 1), 500)});
  set_price(sides, "small", 0.72);
  set_price(sides, "large", 3.6);
  const Standings standings = standings_of(sides).at(0);
  EXPECT_NEAR(*standings.entries[0].cost_per_million, 1, 1e-9);
  EXPECT_NEAR(*standings.entries[1].cost_per_epoch, 0.0072, 1e-9);
  EXPECT_EQ(winners_text(standings), "Fastest: large. Cheapest: small.");
  set_price(sides, "large", 1.9);
  EXPECT_THAT(winners_text(standings_of(sides).at(0)),
              testing::EndsWith("small, though the runs cannot tell it from large."));
}

TEST(Repeats, TheIntervalCoversTheSpreadOfTheRuns) {
  const PointResult point = stored("a", loader(8, 2), 200, 2, 3).result.points.at(0);
  ASSERT_EQ(point.runs.size(), 3U);
  EXPECT_NEAR(point.runs[2].items_per_second, 240, 1e-9);
  EXPECT_NEAR(*point.analysis->measured.margin, 0.2265, 1e-3);
}

TEST(StoredResult, ComesBackAsItWasWritten) {
  const std::string written = result_json(stored("a", loader(8, 2), 200, 2, 3).result);
  const Json again = Json::parse(result_json(result_from(Json::parse(written), "a.json").result));
  const Json first = Json::parse(written)["funnel"].flatten();
  const Json second = again["funnel"].flatten();
  ASSERT_EQ(first.size(), second.size());
  for (const auto& [place, value] : first.items()) {
    if (value.is_number_float()) {
      EXPECT_NEAR(second.at(place).get<double>(), value.get<double>(), 1e-6 * value.get<double>())
          << place;
    } else {
      EXPECT_EQ(second.at(place), value) << place;
    }
  }
}

}  // namespace
}  // namespace funnel::test
