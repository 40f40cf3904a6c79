#include "targets/pipeline/engine/window_counter.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "targets/pipeline/engine/rank_sync.hpp"

namespace funnel::test {
namespace {

double& fake_time() {
  static double seconds = 0;
  return seconds;
}

WindowCounter counter_at_zero(const WindowPlan& plan, int workers) {
  fake_time() = 0;
  return {plan, workers, [] { return fake_time(); }};
}

bool count_at(WindowCounter& counter, double seconds) {
  fake_time() = seconds;
  return counter.count();
}

TEST(WindowCounter, LeavesOutTheRampAndJoinsEachWindowToTheNext) {
  WindowCounter counter = counter_at_zero({.ramp_seconds = 10, .seconds = 20, .windows = 2}, 1);
  for (int burst = 0; burst < 500; ++burst) {
    EXPECT_FALSE(count_at(counter, 1));
  }
  int second = 2;
  while (!count_at(counter, second)) {
    second += second < 30 ? 1 : 2;
  }
  EXPECT_EQ(second, 50);
  EXPECT_THAT(counter.windows(),
              testing::ElementsAre(testing::FieldsAre(20, 20), testing::FieldsAre(10, 20)));
}

TEST(WindowCounter, GivesTheTrueRateOfWorkersInStepAtAnyPhase) {
  constexpr int kWorkers = 16;
  for (const double ramp : {0.0, 1.05, 1.5, 1.99}) {
    WindowCounter counter =
        counter_at_zero({.ramp_seconds = ramp, .seconds = 1.3, .windows = 3}, kWorkers);
    // All finish in the first sixth of each second.
    for (int item = 0; !count_at(counter, std::floor(item / 16.0) + ((item % 16) * 0.01));) {
      ++item;
    }
    ASSERT_EQ(counter.windows().size(), 3);
    for (const Window& window : counter.windows()) {
      EXPECT_NEAR(window.completions / window.seconds, kWorkers, 1e-9);
    }
  }
}

TEST(WindowCounter, KeepsTheTimeOfASlowItemOnTheClock) {
  WindowCounter counter = counter_at_zero({.seconds = 1, .windows = 1}, 1);
  count_at(counter, 0);
  EXPECT_FALSE(count_at(counter, 0.5));
  EXPECT_TRUE(count_at(counter, 40));
  EXPECT_THAT(counter.windows(), testing::ElementsAre(testing::FieldsAre(2, 40)));
}

TEST(WindowCounter, ExtendsOnlyItsLastWindowWhenReopened) {
  WindowCounter counter = counter_at_zero({.seconds = 2, .windows = 2}, 1);
  for (int second = 0; second <= 6; ++second) {
    EXPECT_EQ(count_at(counter, second), second == 4);
  }
  counter.reopen();
  EXPECT_TRUE(count_at(counter, 7));
  EXPECT_THAT(counter.windows(),
              testing::ElementsAre(testing::FieldsAre(2, 2), testing::FieldsAre(5, 5)));
}

struct OtherRank final : Peers {
  explicit OtherRank(std::uint8_t its_votes) : votes(its_votes) {}
  std::uint8_t meet(std::uint8_t own) override {
    ++meetings;
    return own | votes;
  }
  std::uint8_t votes;
  int meetings = 0;
};

TEST(RankSync, AgreesOnVotesAndOnTheLeastCount) {
  OtherRank says_three(1U << 3U);
  EXPECT_EQ(RankSync(&says_three).least(5), 3);
  EXPECT_EQ(RankSync(&says_three).least(2), 2);

  OtherRank says_yes(1U << 0U);
  OtherRank says_no(1U << 1U);
  EXPECT_TRUE(RankSync(&says_yes).any(false));
  EXPECT_TRUE(RankSync(&says_no).any(true));
  EXPECT_FALSE(RankSync(&says_no).any(false));

  EXPECT_EQ(RankSync().least(7), 7);
  EXPECT_FALSE(RankSync().all(false));
}

TEST(RankSync, WaitsForNobodyAfterAWorkerFailed) {
  OtherRank other(0);
  WindowCounter counter = counter_at_zero({.seconds = 1}, 1);
  counter.abandon();
  RankSync(&other).close_together(counter);
  EXPECT_EQ(other.meetings, 0);
}

}  // namespace
}  // namespace funnel::test
