#include "targets/pipeline/engine/schedule.hpp"

#include <gmock/gmock.h>

#include "support/planning.hpp"
#include "targets/pipeline/engine/time_limit.hpp"

namespace funnel::test {
namespace {

PointSpec loader_and_model_point(int batch_size, double cores) {
  PointSpec point = point_of(R"({"stage": "simulate"}, {"stage": "emulated_gpu"})", 2, batch_size);
  point.environment.usable_cores = cores;
  point.environment.measure.max_seconds = 3;
  return point;
}

// Times are for one item.
Outlook outlook_of(double loader_seconds, double model_seconds, double model_cpu, double rate) {
  Outlook outlook{.costs = {{.record = {.name = "simulate", .workers = 2},
                             .wall = loader_seconds,
                             .cpu = loader_seconds,
                             .loaded_cpu = loader_seconds,
                             .items_per_second = 2 / loader_seconds},
                            {.record = {.name = "emulated_gpu", .lane = 1, .batch = true},
                             .wall = model_seconds,
                             .cpu = model_cpu,
                             .loaded_cpu = model_cpu,
                             .items_per_second = 1 / model_seconds}},
                  .items_per_second = rate,
                  .durations = std::vector<Durations>(2)};
  outlook.durations[0].add(loader_seconds);
  return outlook;
}

TEST(Schedule, CountsItemsOnlyWhereTheirBatchesPassFreely) {
  const PointSpec point = loader_and_model_point(256, 2);
  const auto lane = [&](const Outlook& outlook) {
    return Schedule(point, outlook).stretch(3).lane;
  };
  EXPECT_EQ(lane(outlook_of(0.01, 0.001, 0, 200)), 0);
  EXPECT_EQ(lane(outlook_of(0.001, 0.01, 0, 100)), 1);
  // A model that shares the loader's cores is in the count only over whole batches.
  EXPECT_EQ(lane(outlook_of(0.01, 0.001, 0.001, 180)), 1);

  Outlook after_impossible_rates = outlook_of(0.01, 0.001, 0, 200);
  after_impossible_rates.restarts = 2;
  EXPECT_EQ(lane(after_impossible_rates), 1);
}

TEST(Schedule, SpansWholePeriodsOfAQuota) {
  PointSpec point = loader_and_model_point(64, 1);
  point.environment.quota_period_seconds = 0.1;
  const WindowPlan windows = Schedule(point, outlook_of(0.001, 1e-5, 0, 1000)).stretch(3).windows;
  EXPECT_DOUBLE_EQ(windows.seconds, 0.1);
  EXPECT_GT(windows.ramp_seconds, 0.1);
}

TEST(Schedule, RampsForSeveralTimesOfARareSlowItem) {
  const PointSpec point = loader_and_model_point(4, 2);
  Outlook outlook = outlook_of(0.001, 1e-5, 0, 100);
  for (int item = 0; item < 48; ++item) {
    outlook.durations[0].add(0.001);
  }
  outlook.durations[0].add(1);
  const WindowPlan windows = Schedule(point, outlook).stretch(3).windows;
  EXPECT_GT(windows.ramp_seconds, 2.5);
  EXPECT_GT(windows.seconds, 1.5);
}

TEST(Schedule, FitsTheLastStretchIntoTheTimeLeft) {
  const PointSpec point = loader_and_model_point(4, 2);
  const Schedule schedule(point, outlook_of(0.001, 1e-5, 0, 2000));
  EXPECT_EQ(schedule.windows_within(100), kUsualWindows);
  EXPECT_EQ(schedule.windows_within(schedule.cycle_seconds(4)), 4);
  EXPECT_EQ(schedule.windows_within(0.99 * schedule.cycle_seconds(1)), 0);
}

Standing standing_of(std::optional<double> margin, std::size_t rounds = 12) {
  return {.rate = {.items_per_second = 100, .margin = margin, .rounds = rounds},
          .counted_items = 400,
          .lap_seconds = 0.01};
}

MeasureSettings extending() {
  MeasureSettings settings;
  settings.extend = true;
  return settings;
}

TEST(TimeLimit, GrowsOnlyAsFarAsMoreTimeHelps) {
  const auto limit_is = [](double seconds, const char* reason) {
    return testing::FieldsAre(seconds, testing::HasSubstr(reason));
  };
  EXPECT_THAT(time_limit(standing_of(0.04), extending()), testing::FieldsAre(3, ""));
  EXPECT_THAT(time_limit(standing_of(0.2), extending()), limit_is(4, "the machine's speed varies"));
  EXPECT_THAT(time_limit(standing_of(0.2, 6), extending()), limit_is(15, "few rounds"));
  EXPECT_THAT(time_limit(standing_of(std::nullopt, 2), extending()), limit_is(300, "takes long"));

  Standing uneven = standing_of(0.2);
  uneven.item_variation = 4;
  EXPECT_THAT(time_limit(uneven, extending()), limit_is(60, "some items cost far more"));
}

TEST(TimeLimit, IsTheUsersOwnIfTheySetOne) {
  MeasureSettings settings;
  settings.extend = false;
  settings.max_seconds = 2;
  EXPECT_THAT(time_limit(standing_of(std::nullopt, 2), settings), testing::FieldsAre(2, ""));
}

TEST(TimeLimit, EndsEarlyOnlyAfterEnoughRounds) {
  EXPECT_EQ(time_limit(standing_of(0.001, 9), extending()).seconds, 0);
  EXPECT_EQ(time_limit(standing_of(0.001, 6), extending()).seconds, 3);
}

}  // namespace
}  // namespace funnel::test
