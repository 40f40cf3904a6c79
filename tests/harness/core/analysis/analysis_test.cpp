#include "core/analysis/analysis.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "core/analysis/queueing.hpp"
#include "core/analysis/ranking.hpp"
#include "core/analysis/statistics.hpp"
#include "support/timings.hpp"

namespace funnel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Hardware kTwoCores{2, 2};

TEST(SerialRatio, CoversTheTruthWhereNeighbouringRoundsAreAlike) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 0.05);
  const auto covers = [](const Ratio& ratio) { return std::abs(ratio.value - 1) <= *ratio.margin; };
  int serial = 0;
  int plain = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<Fraction> rounds;
    double speed = 0;
    for (int round = 0; round < 30; ++round) {
      speed = (0.6 * speed) + noise(random);
      rounds.push_back({1 + speed, 1});
    }
    serial += covers(serial_ratio(rounds)) ? 1 : 0;
    plain += covers(pooled_ratio(rounds)) ? 1 : 0;
  }
  EXPECT_GE(serial, 890);
  EXPECT_LE(plain, 750);
}

std::string verdict_of(const Analysis& analysis) {
  std::string text = analysis.bottleneck.stage + " " + analysis.bottleneck.resource;
  for (const std::string& tied : analysis.bottleneck.tied_with) {
    text += " =" + tied;
  }
  return text;
}

std::vector<std::string> warnings_in(const Analysis& analysis) {
  std::vector<std::string> ids;
  std::ranges::transform(analysis.warnings, std::back_inserter(ids), &Warning::id);
  return ids;
}

void count_reads(Tally& tally, double storage_share) {
  tally.counters = {{"bytes", 1000}, {"storage_bytes", 1000 * storage_share}};
}

// Of a stage that takes 10 ms an item, so that the parts of a round's ten add up to 0.1 s at most.
std::optional<CostliestPart> costliest_of(const std::map<std::string, double>& part_seconds) {
  Measurement measurement = measurement_of({{.name = "loader", .cpu = 10}}, 100);
  for (Round& round : measurement.rounds) {
    round.stages[0].solo.part_seconds = part_seconds;
  }
  return analyse(measurement, kTwoCores).bottleneck.part;
}

TEST(Parts, TheCostliestIsNamedWithItsShareOfTheStage) {
  const CostliestPart part = *costliest_of({{"crop", 0.03}, {"jitter", 0.041}, {"flip", 0.01}});
  EXPECT_EQ(part.name, "jitter");
  EXPECT_NEAR(part.share, 0.41, 1e-9);
  EXPECT_THAT(part.tied_with, IsEmpty());
  EXPECT_THAT(costliest_of({{"crop", 0.04}, {"jitter", 0.041}})->tied_with, ElementsAre("crop"));
}

TEST(Parts, NoneIsBlamedForTimeOutsideThem) {
  const CostliestPart part = *costliest_of({{"crop", 0.01}, {"jitter", 0.02}});
  EXPECT_EQ(part.name, kRest);
  EXPECT_NEAR(part.share, 0.7, 1e-9);
  EXPECT_FALSE(costliest_of({{"only", 0.02}, {"unused", 0}}));
}

TEST(Statistics, StudentsTMatchesTheTable) {
  EXPECT_NEAR(student_t(4), 2.776, 1e-3);
  EXPECT_NEAR(student_t(10), 2.228, 1e-3);
  EXPECT_NEAR(student_t(30), 2.042, 1e-3);
}

TEST(Throughput, PoolsItemsOverTimeWithAnInterval) {
  std::vector<Round> rounds;
  for (const double items : {90, 110, 95, 105, 100}) {
    rounds.push_back({.pipeline = {items, 1}});
  }
  // The standard error is sqrt(62.5 / 5), and t is 2.776.
  const Throughput throughput = measured_throughput(rounds);
  EXPECT_DOUBLE_EQ(throughput.items_per_second, 100);
  EXPECT_NEAR(*throughput.margin, 0.09816, 1e-5);
  EXPECT_NEAR(*throughput.low, 90.65, 0.01);
  EXPECT_NEAR(*throughput.high, 110.31, 0.01);
  rounds.pop_back();
  EXPECT_FALSE(measured_throughput(rounds).low);

  const std::vector<Round> fast_and_slow{{.pipeline = {10, 1}}, {.pipeline = {10, 9}}};
  EXPECT_DOUBLE_EQ(measured_throughput(fast_and_slow).items_per_second, 2);
}

TEST(Verdict, IsTheLargestUserOfTheCores) {
  const Analysis analysis = analyse(measurement_of({{"read", 0.2, 0, 4},
                                                    {"decode", 6.4, 0, 4},
                                                    {"resize", 3.4, 0, 4},
                                                    emulated_model(920, 1)},
                                                   400, 4),
                                    {4, 4});
  EXPECT_EQ(verdict_of(analysis), "decode cpu");
  EXPECT_NEAR(analysis.predicted, 400, 1e-6);
  ASSERT_EQ(analysis.limits.size(), 2);
  EXPECT_THAT(analysis.limits[0].stages, ElementsAre(0, 1, 2));
  EXPECT_NEAR(analysis.limits[1].items_per_second, 920, 1e-6);
  EXPECT_TRUE(analysis.limits[1].emulated);
  EXPECT_NEAR(analysis.stages[1].items_per_second, 625, 1e-6);
  EXPECT_THAT(analysis.warnings, IsEmpty());
}

TEST(Verdict, IsNotTheLongestStageWhenThatHasTheThreads) {
  const Analysis analysis =
      analyse(measurement_of({{"fetch", 0, 6, 8, 0}, {"work", 3, 0, 2, 1}}, 660), kTwoCores);
  EXPECT_EQ(verdict_of(analysis), "work cpu");
  EXPECT_NEAR(analysis.predicted, 2000.0 / 3, 1e-6);
}

TEST(Verdict, BlamesCpuStagesThatOutrunTheGpuOnlyAlone) {
  const Analysis analysis =
      analyse(measurement_of(
                  {{"a", 1, 0, 2}, {"b", 1.5, 0, 2}, {"c", 1, 0, 2}, emulated_model(900, 1)}, 570),
              kTwoCores);
  EXPECT_GT(analysis.stages[1].items_per_second, 900);
  EXPECT_EQ(verdict_of(analysis), "b cpu");
}

TEST(Verdict, NamesAWaitAndAGpu) {
  EXPECT_EQ(
      verdict_of(analyse(measurement_of({{"work", 1, 0, 2}, {"fetch", 0, 9, 2}}, 200), kTwoCores)),
      "fetch wait");
  EXPECT_EQ(verdict_of(analyse(measurement_of({{"work", 1, 0, 2}, emulated_model(100, 1)}, 100),
                               kTwoCores)),
            "model gpu");
}

TEST(Verdict, BlamesALoaderThatStarvesTheGpuOnlyByQueueing) {
  // The cores allow 667, the lane 741 and the GPU 620.
  const Analysis analysis =
      analyse(measurement_of({{"load", 3, 2.4, 4}, emulated_model(620, 1)}, 560), kTwoCores);
  EXPECT_LT(analysis.predicted, 590);
  EXPECT_EQ(verdict_of(analysis), "load cpu");
  EXPECT_EQ(analysis.limits.front().items_per_second, analysis.predicted);
}

TEST(Costs, LeaveOutTimeWithoutACore) {
  Measurement measurement = measurement_of({{"work", 2, 3}}, 500);
  for (Round& round : measurement.rounds) {
    round.stages[0].solo.run_queue = 0.03;
  }
  EXPECT_NEAR(analyse(measurement, kTwoCores).predicted, 500, 1e-6);
}

TEST(Verdict, FindsALockAndSaysThatThreadsWillNotHelp) {
  const Analysis analysis =
      analyse(measurement_of({{"free", 3, 0, 8}, {"locked", 2, 0, 8, 0, 500}}, 500, 16), {16, 16});
  EXPECT_EQ(verdict_of(analysis), "locked lock");
  EXPECT_NEAR(analysis.predicted, 500, 1e-6);
  ASSERT_THAT(warnings_in(analysis), ElementsAre("serial_stage"));
  EXPECT_THAT(analysis.warnings[0].message, HasSubstr("More threads will not help"));
}

// Each connection brings an item in 10 ms. The reads wait only for what decoding leaves of that.
Analysis streamed(double decode_ms, int workers, double requests_per_item = 0) {
  Measurement measurement = measurement_of(
      {{"read", 0.1, std::max(9.9 - decode_ms, 0.0), workers, 0, 0, FUNNEL_RESOURCE_NETWORK},
       {"decode", decode_ms, 0, workers}},
      workers * 1000 / std::max(decode_ms, 10.0), 8);
  measurement.stages[0].source = true;
  for (Round& round : measurement.rounds) {
    StageRound& read = round.stages[0];
    read.solo.counters[FUNNEL_COUNTER_REQUESTS] = requests_per_item * read.solo.items;
    read.loaded = read.solo;
    read.loaded.wall = 0.01 * read.solo.items;
    read.loaded.window_items = read.solo.items;
    read.loaded.window_seconds = read.loaded.wall / workers;
  }
  return analyse(measurement, {8, 8});
}

TEST(Verdict, BlamesTheLinkWhileCheaperDecodingWouldGainNothing) {
  for (const int workers : {1, 4}) {
    for (const double decode_ms : {1, 3, 6, 9}) {
      const Analysis analysis = streamed(decode_ms, workers);
      EXPECT_EQ(verdict_of(analysis), "read network") << decode_ms;
      EXPECT_NEAR(analysis.predicted, 100 * workers, workers);
    }
    EXPECT_EQ(verdict_of(streamed(15, workers)), "decode cpu");
  }
  // Nothing arrives before it is asked for.
  EXPECT_EQ(verdict_of(streamed(6, 1, 1)), "decode cpu");
}

TEST(Verdict, DoesNotTakeABusyOrRobbedMachineForALock) {
  for (double Tally::* lost : {&Tally::run_queue, &Tally::stolen}) {
    Measurement measurement = measurement_of({{"work", 2, 0, 2, 0, 500}}, 500);
    for (Round& round : measurement.rounds) {
      Tally& loaded = round.stages[0].loaded;
      loaded.*lost = loaded.wall - loaded.cpu;
    }
    EXPECT_EQ(verdict_of(analyse(measurement, kTwoCores)), "work cpu");
  }
}

TEST(Verdict, TiesStagesAndLimitsThatAreTooCloseToCall) {
  EXPECT_EQ(verdict_of(analyse(measurement_of({{"a", 3}, {"b", 2.9}, {"c", 2}}, 126), kTwoCores)),
            "a cpu =b");
  EXPECT_EQ(verdict_of(analyse(measurement_of({{"a", 2}, emulated_model(510, 1)}, 500), kTwoCores)),
            "a cpu =model");
}

TEST(Verdict, TiesOnNoiseButNotOnDrift) {
  Measurement noisy = measurement_of({{"a", 3}, {"b", 2.5}}, 180);
  Measurement drifting = noisy;
  const auto scale = [](StageRound& stage, double factor) {
    stage.solo.cpu = stage.solo.wall *= factor;
  };
  for (std::size_t round = 0; round < noisy.rounds.size(); ++round) {
    const double factor = round % 2 == 0 ? 0.6 : 1.4;
    scale(noisy.rounds[round].stages[1], factor);
    scale(drifting.rounds[round].stages[0], factor);
    scale(drifting.rounds[round].stages[1], factor);
  }
  EXPECT_EQ(verdict_of(analyse(noisy, kTwoCores)), "a cpu =b");
  EXPECT_EQ(verdict_of(analyse(drifting, kTwoCores)), "a cpu");
}

TEST(Limits, AddUpStagesThatShareADeviceFromDifferentLanes) {
  const Analysis analysis =
      analyse(measurement_of({emulated_model(1000, 0), emulated_model(250, 1)}, 200), kTwoCores);
  EXPECT_EQ(analysis.limits.front().kind, LimitKind::device);
  EXPECT_NEAR(analysis.predicted, 200, 1e-6);
}

TEST(Costs, IncludeTheItemsThatAreSkipped) {
  Measurement measurement = measurement_of({{"read", 1}, {"decode", 2}, {"resize", 4}}, 100);
  for (Round& round : measurement.rounds) {
    round.stages[1].solo.passed /= 2;
  }
  EXPECT_NEAR(analyse(measurement, kTwoCores).predicted, 1000.0 / (2 + 4 + 4), 1e-6);
}

TEST(Prediction, UsesNothingFromThePipelineAndReportsItsMiss) {
  const std::vector<Timing> stages{{"a", 0, 2, 1, 0}, {"b", 0, 1, 1, 1}};
  const Analysis slower_together = analyse(measurement_of(stages, 333), kTwoCores);
  EXPECT_NEAR(slower_together.predicted, 500, 1e-6);
  EXPECT_NEAR(slower_together.measured.items_per_second, 333, 1e-6);
  ASSERT_THAT(warnings_in(slower_together), ElementsAre("prediction_missed"));
  EXPECT_THAT(slower_together.warnings[0].message, HasSubstr("50% more"));
  EXPECT_THAT(analyse(measurement_of(stages, 460), kTwoCores).warnings, IsEmpty());
}

TEST(Prediction, FollowsAQuotaAndReportsThrottling) {
  Measurement measurement = measurement_of({{"work", 2, 0, 8}}, 750, 64);
  measurement.load = {.other_cores = 30, .throttled_share = 0.9};
  const Analysis analysis = analyse(measurement, {1.5, 64});
  EXPECT_NEAR(analysis.predicted, 750, 1e-6);
  EXPECT_THAT(warnings_in(analysis), ElementsAre("cpu_throttled"));
}

TEST(Prediction, IsBelowTwoLimitsThatAreClose) {
  const Analysis analysis = analyse(measurement_of({{"mixed", 1, 1, 4}}, 1600), kTwoCores);
  EXPECT_NEAR(analysis.limits[0].items_per_second, 2000, 1e-6);
  EXPECT_NEAR(analysis.limits[1].items_per_second, 2000, 1e-6);
  EXPECT_LT(analysis.predicted, shared_cpu_rate({4, 1e-3, 1e-3}, {}, 2, 0));
  EXPECT_GT(analysis.predicted, 1500);
}

TEST(Prediction, DoesNotChargeTheLoaderWithAModelsOwnThreads) {
  // The step takes 100 ms on both cores, so the two stages leave 2 / 0.204 items a second.
  Measurement measurement = measurement_of({{"load", 4, 0, 2}, {"step", 200, -100, 1, 1}}, 9.8);
  measurement.stages.back().inner_threads = 2;
  EXPECT_NEAR(analyse(measurement, kTwoCores).predicted, 2 / 0.204, 0.1);
}

TEST(HandOver, StaysInTheRateAndRaisesTheTopOfItsInterval) {
  Measurement measurement = measurement_of({{"python", 4, 0, 2}}, 500);
  for (Round& round : measurement.rounds) {
    round.stages[0].solo.part_seconds["Funnel's hand-over"] = 0.2 * round.stages[0].solo.wall;
  }
  const Analysis analysis = analyse(measurement, kTwoCores);
  EXPECT_NEAR(analysis.measured.items_per_second, 500, 1e-6);
  EXPECT_NEAR(*analysis.measured.low, 500, 1);
  EXPECT_NEAR(*analysis.measured.high, 625, 1);
  ASSERT_THAT(warnings_in(analysis), ElementsAre("hand_over"));
  EXPECT_THAT(analysis.warnings[0].message, HasSubstr("up to 25% faster"));
}

TEST(Queueing, MatchesCasesSolvedByHand) {
  // 0, 1 or 2 workers ready have the weights 1, 2 and 2, so the CPU is busy 4/5 of the time.
  EXPECT_NEAR(shared_cpu_rate({2, 1, 1}, {}, 1, 0), 0.8, 1e-9);
  // Weights 1, 3, 3 and 1.5 use 0, 1, 2 and 2 CPUs.
  EXPECT_NEAR(shared_cpu_rate({3, 1, 1}, {}, 2, 0), 12 / 8.5, 1e-9);
  // With speeds 1, 1.5 and 1.75, the weights are 1, 3, 4 and 16/7.
  EXPECT_NEAR(shared_cpu_rate({3, 1, 1}, {}, 2, 0.5), 13 / (8 + (16.0 / 7)), 1e-9);
  // One CPU that is never idle does 1.5 s of work for each item.
  EXPECT_NEAR(shared_cpu_rate({1, 1, 0}, {3, 0.5}, 1, 0), 1 / 1.5, 1e-4);
  EXPECT_NEAR(shared_cpu_rate({1000, 1, 0}, {100, 0.05}, 64, 0), 64 / 1.05, 0.01);
}

TEST(Cache, IsBlamedOnTheDiskOnlyIfReadsCameFromIt) {
  const auto analysed = [](double storage_share, double other_share) {
    Measurement measurement = measurement_of(
        {{.name = "read", .cpu = 0.1, .wait = 0.9, .resource = FUNNEL_RESOURCE_DISK}}, 1000);
    measurement.dataset = DatasetInfo{.cache = FUNNEL_CACHE_COLD};
    for (Round& round : measurement.rounds) {
      count_reads(round.stages[0].solo, storage_share);
      round.other_cache = {.items = 9, .passed = 9, .window_items = 8, .window_seconds = 0.001};
      count_reads(round.other_cache, other_share);
    }
    return analyse(measurement, kTwoCores);
  };
  const Analysis cold = analysed(1, 0);
  EXPECT_EQ(verdict_of(cold), "read disk");
  EXPECT_THAT(cold.warnings, IsEmpty());
  EXPECT_NEAR(cold.other_cache.value().items_per_second, 8000, 1e-6);

  const Analysis from_memory = analysed(0, 1);
  EXPECT_EQ(verdict_of(from_memory), "read wait");
  EXPECT_THAT(warnings_in(from_memory), ElementsAre("cache_not_cold"));
  EXPECT_FALSE(from_memory.other_cache);
  EXPECT_EQ(analysed(0.5, 0).stages[0].cache_observed, "unverified");
}

TEST(Warnings, NoticeOtherLoadAndTooFewRounds) {
  Measurement measurement = measurement_of({{"work", 1}}, 1000, 2, 4);
  measurement.load.steal_cores = 0.3;
  EXPECT_THAT(warnings_in(analyse(measurement, kTwoCores)),
              ElementsAre("busy_machine", "few_rounds"));
}

TEST(Requests, AServerIsNotBlamedForCoresThatItsClientHelpsToFill) {
  const auto limit_with = [](const Load& load, double server_cores, const Hardware& hardware) {
    Measurement measurement = measurement_of({{"request", 0.1, 1, 8}}, 5000);
    measurement.load = load;
    measurement.requests = {
        .worker_seconds = 8, .awaiting_seconds = 7, .other_cores = server_cores};
    return analyse(measurement, hardware).requests->limit;
  };
  EXPECT_EQ(limit_with({.own_cores = 0.7}, 1.2, kTwoCores), "cores");
  EXPECT_EQ(limit_with({.own_cores = 0.3}, 1, kTwoCores), "server");
  EXPECT_EQ(limit_with({.own_cores = 0.05}, 1.9, kTwoCores), "server");
  // Under a quota of two cores, with neighbours.
  EXPECT_EQ(limit_with({.own_cores = 0.7}, 9, {2, 64}), "server");
  EXPECT_EQ(limit_with({.throttled_share = 0.9, .own_cores = 0.7}, 9, {2, 64}), "cores");
}

TEST(Ranking, PrefersFewWorkersThenSmallBatchesAmongTheFastest) {
  const std::vector<Candidate> points{{0, 960, 2, 2, 64},
                                      {1, 975, 4, 4, 256},
                                      {2, 972, 4, 4, 64},
                                      {3, 1000, 8, 8, 32},
                                      {4, 500, 1, 1, 64}};
  EXPECT_EQ(best_of(points).point, 2);
  std::vector<std::size_t> contenders;
  std::ranges::transform(contenders_of(points), std::back_inserter(contenders), &Candidate::point);
  EXPECT_THAT(contenders, ElementsAre(2, 0, 3, 1));
}

TEST(Ranking, MeasuresNothingAgainIfNoClosePointIsSaidToLose) {
  const std::vector<Candidate> points{{0, 990, 2, 2, 64}, {1, 1000, 2, 2, 256}, {2, 500, 1, 1, 64}};
  EXPECT_THAT(contenders_of(points), IsEmpty());
}

}  // namespace
}  // namespace funnel::test
