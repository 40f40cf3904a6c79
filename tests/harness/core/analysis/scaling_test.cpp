#include "core/analysis/scaling.hpp"

#include <gmock/gmock.h>

#include "support/timings.hpp"

namespace funnel::test {
namespace {

// Ranks on two cores. In round r, rank r gives what `lone` says alone.
Analysis of_ranks(std::vector<Measurement> ranks, const PipelineRound& lone) {
  const std::size_t count = ranks.size();
  for (std::size_t round = 0; round < ranks.front().rounds.size(); ++round) {
    ranks[round % count].rounds[round].lone = lone;
  }
  Measurement all = ranks.front();
  all.other_ranks.assign(ranks.begin() + 1, ranks.end());
  const Hardware share{2.0 / static_cast<double>(count), 2, static_cast<int>(count)};
  return analyse_ranks(all, std::vector(count, share), std::vector<std::string>(count, "a rank"));
}

TEST(Scaling, CpuBoundRanksShareTheCores) {
  const Analysis total =
      of_ranks(std::vector(4, measurement_of({{"decode", 10}}, 50)), {10, 0.1, 0.1, 10});
  EXPECT_NEAR(total.measured.items_per_second, 200, 1e-6);
  EXPECT_NEAR(total.predicted, 200, 1);
  EXPECT_EQ(total.limits.front().capacity, 2);
  EXPECT_TRUE(total.scaling->stragglers.empty());
  EXPECT_NEAR(total.scaling->efficiency->ratio, 0.5, 1e-6);
  EXPECT_EQ(total.scaling->efficiency->cause, "cores");
  EXPECT_THAT(total.warnings, testing::IsEmpty());
}

TEST(Scaling, AStragglerSetsThePaceAndTheVerdict) {
  const Measurement usual = measurement_of({{"read", 0, 1}, {"think", 0, 9}}, 100);
  const Analysis total =
      of_ranks({usual, measurement_of({{"read", 0, 16}, {"think", 0, 9}}, 40), usual}, {});
  EXPECT_NEAR(total.measured.items_per_second, 240, 1e-6);
  EXPECT_NEAR(total.scaling->paced.items_per_second, 120, 1e-6);
  EXPECT_THAT(total.scaling->stragglers, testing::ElementsAre(1));
  EXPECT_EQ(total.bottleneck.stage, "read");
  EXPECT_FALSE(total.scaling->efficiency);
}

TEST(Scaling, ARankThatIsSlowerInOneRoundIsNoStraggler) {
  std::vector ranks(2, measurement_of({{"think", 0, 10}}, 100));
  ranks[1].rounds[2].pipeline.seconds *= 3;
  EXPECT_TRUE(of_ranks(ranks, {}).scaling->stragglers.empty());
}

TEST(Scaling, AllOfASlowHostIsNamedEvenFromOneRoundAndOneRankAloneIsTheAverage) {
  const auto rank = [](double rate) {
    return measurement_of({{"think", 0, 1000 / rate}}, rate, 2, 1);
  };
  const Analysis total = of_ranks({rank(400), rank(400), rank(30), rank(10)}, {400, 1, 0, 400});
  EXPECT_THAT(total.scaling->stragglers, testing::ElementsAre(3, 2));
  EXPECT_NEAR(total.scaling->efficiency->ratio, 1, 1e-6);
  EXPECT_NEAR(total.scaling->efficiency->one_rank_items_per_second, 210, 1e-6);
}

TEST(Scaling, StorageIsBlamedOnlyIfTheSourceTookLonger) {
  const auto cause = [](double source_seconds, double run_queue_seconds) {
    Measurement own =
        measurement_of({{"read", 0, 4, 1, 0, 0, FUNNEL_RESOURCE_DISK}, {"decode", 6}}, 100);
    for (Round& round : own.rounds) {
      round.pipeline.run_queue_seconds = run_queue_seconds;
      round.pipeline.source_seconds = source_seconds;
      round.pipeline.source_items = 10;
    }
    return of_ranks({own, own}, {10, 0.07, 0.06, 10, 0, 0.01, 10}).scaling->efficiency->cause;
  };
  EXPECT_EQ(cause(0.04, 0), "storage");
  EXPECT_EQ(cause(0.04, 0.03), "cores");
  EXPECT_EQ(cause(0.01, 0), "unclear");
}

}  // namespace
}  // namespace funnel::test
