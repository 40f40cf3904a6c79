#include "targets/pipeline/engine/stretch.hpp"

#include <gmock/gmock.h>

#include "support/planning.hpp"
#include "targets/pipeline/engine/capacity_check.hpp"

namespace funnel::test {
namespace {

PointSpec one_lane_on_two_cores(int workers) {
  PointSpec point = point_of(R"({"stage": "simulate"})", workers, 4);
  point.environment.usable_cores = 2;
  return point;
}

// Ten seconds, in which no worker of the only lane was idle.
Stretch busy_stretch(int workers, double items, double cpu_seconds) {
  return {.windows = {{items / 2, 5}, {items / 2, 5}},
          .lanes = {{.items = items, .seconds = 10.0 * workers, .thread_cpu_seconds = cpu_seconds}},
          .seconds = 10,
          .process_cpu_seconds = cpu_seconds};
}

TEST(CapacityCheck, RefusesARateThatNeedsMoreCoresThanThereAre) {
  const std::vector stretches{busy_stretch(256, 20'000, 20)};
  const PointSpec point = one_lane_on_two_cores(256);
  EXPECT_EQ(exceeded_capacity(2000, stretches, point), std::nullopt);
  EXPECT_EQ(exceeded_capacity(2140, stretches, point), "2 cores");
}

TEST(CapacityCheck, RefusesARateThatNeedsMoreWorkersThanALaneHas) {
  const std::vector stretches{busy_stretch(4, 4000, 0.1)};
  const PointSpec point = one_lane_on_two_cores(4);
  EXPECT_EQ(exceeded_capacity(400, stretches, point), std::nullopt);
  EXPECT_EQ(exceeded_capacity(440, stretches, point), "the 4 workers of simulate");
}

TEST(CapacityCheck, AllowsForTheEndsOfAShortStretch) {
  const std::vector stretches{busy_stretch(2, 20, 0.1)};
  const PointSpec point = one_lane_on_two_cores(2);
  EXPECT_EQ(exceeded_capacity(2.2, stretches, point), std::nullopt);
  EXPECT_EQ(exceeded_capacity(2.4, stretches, point), "the 2 workers of simulate");
}

TEST(CapacityCheck, AddsUpTheLanesThatShareAnEmulatedDevice) {
  const PointSpec point = point_of(
      R"({"stage": "emulated_gpu", "name": "a", "lane": "a"},
         {"stage": "emulated_gpu", "name": "b", "lane": "b"})",
      1, 4);
  const LaneWork lane{.items = 5000,
                      .seconds = 10,
                      .idle_seconds = 5,
                      .device_seconds = {{point.stages[0].channel(), 5}}};
  const std::vector stretches{Stretch{.lanes = {lane, lane}, .seconds = 10}};
  EXPECT_EQ(exceeded_capacity(500, stretches, point), std::nullopt);
  EXPECT_EQ(exceeded_capacity(600, stretches, point), "its device");
}

TEST(CapacityCheck, GivesAnEmulatedDeviceNoMoreForMoreWorkers) {
  const PointSpec point = point_of(R"({"stage": "emulated_gpu", "threads": 2})", 1, 4);
  const LaneWork lane{
      .items = 5000, .seconds = 10, .device_seconds = {{point.stages[0].channel(), 10}}};
  const std::vector stretches{Stretch{.lanes = {lane}, .seconds = 10}};
  EXPECT_EQ(exceeded_capacity(500, stretches, point), std::nullopt);
  EXPECT_EQ(exceeded_capacity(545, stretches, point), "its device");
}

TEST(Stretch, TakesOutFunnelsOwnTimeAndSaysHowMuch) {
  Stretch stretch = busy_stretch(2, 1000, 1);
  stretch.lanes[0].hook_seconds = 4;
  const PointSpec point = one_lane_on_two_cores(2);
  const PipelineRound round = rounds_of(stretch, point, true).at(0);
  EXPECT_DOUBLE_EQ(round.seconds, 4);
  EXPECT_DOUBLE_EQ(round.untimed_seconds, 1);
  EXPECT_DOUBLE_EQ(rounds_of(stretch, point, false).at(0).seconds, 5);
}

TEST(Stretch, TakesOutNothingThatDidNotSlowThePipeline) {
  Stretch stretch = busy_stretch(2, 1000, 1);
  stretch.lanes[0].hook_seconds = 4;

  Stretch full_cores = stretch;
  full_cores.process_cpu_seconds = 20;
  EXPECT_EQ(full_cores.untimed_share(2), 0);

  Stretch idle_anyway = stretch;
  idle_anyway.lanes[0].idle_seconds = 6;
  EXPECT_EQ(idle_anyway.untimed_share(2), 0);

  Stretch busy_model = stretch;
  busy_model.lanes.push_back({.items = 1000, .seconds = 10});
  EXPECT_EQ(busy_model.untimed_share(2), 0);
}

}  // namespace
}  // namespace funnel::test
