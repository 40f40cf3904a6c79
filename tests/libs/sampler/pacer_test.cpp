#include "sampler/pacer.hpp"

#include <gtest/gtest.h>

#include <set>

namespace funnel::sampling {
namespace {

double mean_pause(double cpu_seconds, double age) {
  Pacer pacer(2);
  double sum = 0;
  for (int i = 0; i < 10000; ++i) {
    sum += pacer.pause_after(cpu_seconds, age);
  }
  return sum / 10000;
}

TEST(Pacer, TakesAHundredCheapSamplesASecond) { EXPECT_NEAR(mean_pause(1e-6, 1), 0.01, 2e-4); }

TEST(Pacer, KeepsCostlySamplesWithinAShareThatFalls) {
  EXPECT_NEAR(0.002 / mean_pause(0.002, 10), 0.02, 5e-4);
  EXPECT_NEAR(0.002 / mean_pause(0.002, 50), 0.008, 2e-4);
  EXPECT_NEAR(0.002 / mean_pause(0.002, 3600), 0.005, 1e-4);
}

TEST(Pacer, ReachesEveryPhaseOfAJobWithItsOwnPeriod) {
  Pacer pacer(2);
  std::set<int> phases;
  double time = 0;
  for (int i = 0; i < 100; ++i) {
    time += pacer.pause_after(0, time);
    phases.insert(static_cast<int>(time * 1000) % 10);
  }
  EXPECT_EQ(phases.size(), 10);
}

}  // namespace
}  // namespace funnel::sampling
