#include <gmock/gmock.h>

#include <set>

#include "core/analysis/costs.hpp"
#include "core/analysis/throughput.hpp"
#include "core/spec/lanes.hpp"
#include "harness/targets/pipeline/engine/bare_pipeline.hpp"
#include "support/errors.hpp"
#include "support/planning.hpp"
#include "targets/pipeline/engine/measure.hpp"
#include "targets/pipeline/engine/timed_call.hpp"

namespace funnel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Measurement measured(const std::string& stages, int threads = 2, int batch_size = 4) {
  const PointSpec point = point_of(stages, threads, batch_size);
  return measure({&point, 1}).front();
}

std::vector<std::string> names_of(const Measurement& measurement) {
  std::vector<std::string> names;
  std::ranges::transform(measurement.stages, std::back_inserter(names), &StageRecord::name);
  return names;
}

struct Shape {
  const char* middle;
  int threads;
  int batch_size;
};

class Lanes : public testing::TestWithParam<Shape> {};

TEST_P(Lanes, DeliverEveryGoodItemOnceAndIntactAcrossPauses) {
  const Shape& shape = GetParam();
  const PointSpec point = point_of(std::string(R"({"stage": "numbers", "skip_every": 5},)") +
                                       shape.middle + R"({"stage": "ledger"})",
                                   shape.threads, shape.batch_size);
  Ledger& ledger = fresh_ledger();
  {
    BarePipeline bare(point);
    const auto run_stretches = [&](std::size_t count) {
      for (std::size_t stretch = 0; stretch < count; ++stretch) {
        bare.run_laps(stretch % point.lanes.size(), 1 + (stretch % 4));
      }
    };
    run_stretches(20);
    std::set<std::uint64_t> owed;
    for (std::uint64_t position = 0; position < bare.pipeline->position(); ++position) {
      owed.insert(bare.runner.feed().id_at(position));
    }
    std::erase_if(owed, [](std::uint64_t id) { return id % 5 == 0; });
    // Enough for what was in flight to come out.
    run_stretches(150);
    const std::set<std::uint64_t> arrived(ledger.ids.begin(), ledger.ids.end());
    EXPECT_EQ(arrived.size(), ledger.ids.size());
    EXPECT_GE(owed.size(), 20);
    EXPECT_TRUE(std::ranges::includes(arrived, owed));
    EXPECT_TRUE(std::ranges::none_of(arrived, [](std::uint64_t id) { return id % 5 == 0; }));
  }
  EXPECT_EQ(ledger.damaged, 0);
  EXPECT_EQ(ledger.out_of_turn, 0);
  EXPECT_EQ(ledger.live_instances, 0);
}

INSTANTIATE_TEST_SUITE_P(
    Shapes, Lanes,
    testing::Values(Shape{"", 1, 1}, Shape{"", 8, 3}, Shape{R"({"stage": "simulate"},)", 3, 16},
                    Shape{R"({"stage": "simulate", "threads": 5, "wait_us": 50},
                             {"stage": "simulate", "name": "b", "threads": 1},)",
                          2, 4},
                    Shape{R"({"stage": "emulated_gpu", "images_per_second": 1e5},)", 4, 2},
                    Shape{R"({"stage": "upload", "threads": 2, "prefetch": 1},)", 3, 5},
                    Shape{R"({"stage": "shared_copy", "threads": 2},)", 2, 3}),
    [](const auto& shape) { return std::to_string(shape.index); });

TEST(Pipeline, StopsAllocatingOnceItsBuffersExist) {
  BarePipeline bare(
      point_of(R"({"stage": "numbers"}, {"stage": "upload"}, {"stage": "ledger"})", 2, 4));
  bare.run_laps(2, 200);
  // Four batches in the pool; one output each with the two workers, and two in their queue.
  EXPECT_EQ(bare.runner.stage(1).notes().facts.at("allocations"), "8");
  EXPECT_EQ(fresh_ledger().memory, FUNNEL_MEMORY_DEVICE);
}

TEST(Measure, GivesEveryStageRealInputAloneAndInTheRightOrder) {
  const Ledger& ledger = fresh_ledger();
  const Measurement measurement = measured(
      R"({"stage": "numbers", "skip_every": 3}, {"stage": "ledger", "name": "one", "batched": false, "threads": 3},
         {"stage": "upload", "threads": 2}, {"stage": "ledger", "threads": 2})");
  EXPECT_THAT(names_of(measurement), ElementsAre("numbers", "one", "collate", "upload", "ledger"));
  EXPECT_EQ(ledger.damaged, 0);
  EXPECT_EQ(ledger.out_of_turn, 0);
  for (const std::size_t stage : {0, 1, 3, 4}) {
    EXPECT_GT(measurement.rounds.at(0).stages[stage].solo.items, 0);
    EXPECT_GT(measurement.rounds.at(0).stages[stage].loaded.window_items, 0);
  }
  EXPECT_EQ(measurement.skipped.at(0).reason, "unlucky");
  EXPECT_THAT(measurement.skipped.at(0).path, HasSubstr("number "));
}

TEST(Measure, CountsWhatAStageReportsPerItem) {
  const Measurement measurement =
      measured(R"({"stage": "reporter", "level": 1, "inner_threads": 3})");
  const StageCost cost = stage_costs(measurement.stages, measurement.rounds).at(0);
  EXPECT_EQ(cost.counters.at("flops"), 120);
  EXPECT_EQ(cost.part_seconds.at("first"), 0.25);
  EXPECT_NEAR(cost.device, 2e-9, 1e-15);
  EXPECT_GE(cost.cpu, 0.5);
  EXPECT_EQ(cost.record.facts.at("openmp"), "3");
  EXPECT_THAT(measurement.warnings, ElementsAre(Warning{"reporter_note", "mind the gap"}));
}

TEST(Measure, RunsBatchStagesWithoutALoader) {
  const Measurement measurement = measured(R"({"stage": "upload"}, {"stage": "emulated_gpu"})");
  EXPECT_THAT(names_of(measurement), ElementsAre("upload", "emulated_gpu"));
  EXPECT_EQ(static_cast<int>(measurement.rounds.at(0).pipeline.items) % 4, 0);
}

TEST(Measure, NeverExceedsWhatASharedDeviceAllows) {
  const Measurement measurement = measured(
      R"({"stage": "simulate"}, {"stage": "emulated_gpu", "name": "a", "images_per_second": 1000},
         {"stage": "emulated_gpu", "images_per_second": 1000, "threads": 2})");
  EXPECT_LE(measured_throughput(measurement.rounds).items_per_second, 1.03 * 500);
}

TEST(Measure, DoesNotTakeThrottlingForTheHypervisorsShare) {
  const Clocks elapsed{.wall = 5, .thread_cpu = 2, .run_queue = 1, .stolen = 2};
  PointSpec point = point_of(R"({"stage": "simulate"})", 1, 1);
  for (const double period : {0.0, 0.1}) {
    point.environment.quota_period_seconds = period;
    Stage stage(point.stages[0], point.environment);
    Instance instance(stage, 0);
    Scratch scratch;
    const Tally tally = TimedCalls(instance, scratch).tally(elapsed, 0);
    EXPECT_EQ(tally.stolen, period > 0 ? 0 : 2);
    EXPECT_EQ(tally.run_queue, period > 0 ? 3 : 1);
  }
}

TEST(Measure, RefusesHostMemoryForOutputThatIsDeclaredOnADevice) {
  EXPECT_THAT(error_from(
                  [] {
                    PointSpec point = point_of(R"({"stage": "misbehave", "how": "copy"})", 1, 1);
                    point.stages[0].output.memory = FUNNEL_MEMORY_DEVICE;
                    measure({&point, 1});
                  },
                  ErrorKind::failed),
              HasSubstr("in device memory, which takes the extension"));
}

TEST(Measure, GivesPointsMeasuredTogetherTheSameRounds) {
  const std::vector points{point_of(R"({"stage": "simulate"})", 1, 4),
                           point_of(R"({"stage": "simulate", "wait_us": 100})", 3, 4)};
  const std::vector<Measurement> measurements = measure(points);
  EXPECT_EQ(measurements.at(0).rounds.size(), measurements.at(1).rounds.size());
  EXPECT_EQ(measurements.at(1).stages.at(0).workers, 3);
}

TEST(Measure, RejectsADatasetOfWhichNothingGetsThrough) {
  EXPECT_EQ(error_from([] { measured(R"({"stage": "numbers", "count": 9, "skip_every": 1})"); }),
            "numbers: no readable item: every item was skipped, such as number 0 (unlucky)");
}

TEST(Measure, FindsTheFewGoodItemsOfABadDataset) {
  const Measurement measurement = measured(
      R"({"stage": "numbers", "count": 2, "skip_every": 2}, {"stage": "simulate", "threads": 2})");
  ASSERT_EQ(measurement.skipped.size(), 1);
  EXPECT_EQ(measurement.skipped[0].path, "number 0");
}

}  // namespace
}  // namespace funnel::test
