#include <gmock/gmock.h>

#include "core/analysis/gpu_findings.hpp"
#include "support/timings.hpp"

namespace funnel::test {
namespace {

Timing copy(const std::string& name, double milliseconds, std::size_t lane) {
  return {.name = name, .wait = milliseconds, .lane = lane, .resource = FUNNEL_RESOURCE_PCIE};
}

Measurement on_a_gpu(const std::vector<Timing>& stages, double rate) {
  Measurement measurement = measurement_of(stages, rate);
  for (std::size_t index = 0; index < stages.size(); ++index) {
    StageRecord& record = measurement.stages[index];
    record.batch = true;
    record.emulated = false;
    record.to_host = record.name == "d2h";
    for (Round& round : measurement.rounds) {
      round.stages[index].solo.device = round.stages[index].solo.wall;
    }
  }
  return measurement;
}

TEST(Gpu, CopiesInOppositeDirectionsDoNotShareALimit) {
  const Analysis analysis = analyse(
      on_a_gpu({copy("h2d", 3, 0), emulated_model(250, 1), copy("d2h", 3, 2)}, 250), {2, 2});
  EXPECT_EQ(analysis.bottleneck.stage, "model");
  EXPECT_NEAR(analysis.predicted, 250, 0.01);
}

TEST(Gpu, WaitsWhileACopyThatSharesItsLaneRuns) {
  const Analysis analysis =
      analyse(on_a_gpu({copy("h2d", 6, 0), emulated_model(250, 0)}, 100), {2, 2});
  EXPECT_EQ(analysis.bottleneck.resource, "pcie");
  EXPECT_NEAR(*gpu_busy_share(analysis), 0.4, 1e-9);
  EXPECT_FALSE(gpu_busy_share(analyse(on_a_gpu({emulated_model(250, 0)}, 240), {2, 2})));
}

TEST(Gpu, RatesFollowFromCountersAndTheWallClock) {
  Measurement measurement = on_a_gpu({copy("h2d", 2, 0), emulated_model(250, 1)}, 250);
  for (Round& round : measurement.rounds) {
    round.stages[0].solo.counters["bytes"] = 10 * 4e6;
    round.stages[1].solo.counters = {{"flops", 10 * 8e9}, {"bytes", 1}};
    round.stages[1].solo.device /= 2;
  }
  const Analysis analysis = analyse(measurement, {2, 2});
  EXPECT_NEAR(*analysis.stages[0].gigabytes_per_second(), 2, 1e-9);
  EXPECT_NEAR(*analysis.stages[1].tflops(), 2, 1e-9);
  EXPECT_FALSE(analysis.stages[0].tflops() || analysis.stages[1].gigabytes_per_second());
  EXPECT_THAT(gpu_warnings(analysis).at(0).message, testing::HasSubstr("only 50% of each call"));
}

TEST(Gpu, WarnsOnlyOnEvidence) {
  const auto ids_for = [](const GpuState& gpu) {
    Measurement measurement = on_a_gpu({emulated_model(250, 0)}, 250);
    measurement.gpus = {gpu};
    std::string ids;
    for (const Warning& warning : analyse(measurement, {2, 2}).warnings) {
      ids += warning.id;
    }
    return ids;
  };
  EXPECT_EQ(ids_for({}), "");
  EXPECT_EQ(ids_for({.throttle_bits = 0x5, .pcie_width = 8, .processes = 1}), "");
  EXPECT_EQ(ids_for({.throttle_bits = 0x20}), "gpu_throttled");
  EXPECT_EQ(ids_for({.pcie_width = 8, .max_pcie_width = 16}), "pcie_narrow");
  EXPECT_EQ(ids_for({.processes = 2}), "gpu_shared");
  EXPECT_EQ(ids_for({.prior_utilization_percent = 40}), "gpu_shared");
}

}  // namespace
}  // namespace funnel::test
