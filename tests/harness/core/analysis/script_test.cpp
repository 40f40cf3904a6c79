#include "core/analysis/script.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "core/analysis/script_point.hpp"

namespace funnel {
namespace {

SampledStack stack_in(const std::string& phase, const std::string& function,
                      Activity activity = Activity::computing) {
  return {.phase = phase,
          .frames = {{function, "/code/train.py", 7}},
          .activity = activity,
          .tags = phase == "fetch" ? unsigned{kInWorker} : 0U};
}

// Ten seconds of 101 batches of 32, on two workers that are always busy.
ScriptProfile starved_job() {
  ScriptProfile profile;
  profile.loaders["train"] = {.line = "train.py:30",
                              .gradients = true,
                              .dataset = "Photos",
                              .workers = 2,
                              .first = 100,
                              .last = 110,
                              .totals = {{"wait", 6},
                                         {"step", 4},
                                         {"steps", 101},
                                         {"epochs", 1},
                                         {"fetch", 20},
                                         {"fetches", 100},
                                         {"items", 3200},
                                         {"timed_steps", 100},
                                         {"sized_batches", 1}},
                              .worker_profiles = {{0, {50}}, {1, {50}}},
                              .stacks = {{stack_in("fetch", "decode"), {15, 15}},
                                         {stack_in("fetch", "flip"), {5, 5}},
                                         {stack_in("step", "train_step"), {4}},
                                         {stack_in("wait", "main", Activity::blocked), {6}}}};
  return profile;
}

std::vector<std::string> finding_ids(const ScriptProfile& profile, double written = 0) {
  std::vector<std::string> ids;
  for (const Warning& finding :
       analyse_script(profile, {.written_bytes_per_second = written}).findings) {
    ids.push_back(finding.id);
  }
  return ids;
}

TEST(Script, AWorkersFunctionCostsItsShareOfTheWait) {
  const ScriptAnalysis analysis = analyse_script(starved_job(), {});
  EXPECT_DOUBLE_EQ(analysis.loops.at(0).data_wait, 0.6);
  EXPECT_DOUBLE_EQ(*analysis.loops[0].items_per_second, 320);
  ASSERT_EQ(analysis.functions.size(), 3);
  EXPECT_EQ(place_text(analysis.functions[0].place), "decode (train.py:7)");
  EXPECT_DOUBLE_EQ(analysis.functions[0].share, 0.75);
  EXPECT_DOUBLE_EQ(analysis.functions[0].cost, 0.45);
  EXPECT_EQ(analysis.functions[1].place.function, "train_step");
  EXPECT_THAT(analysis.findings, testing::IsEmpty());
}

TEST(Script, WaitingWhileTheGpuWorksIsNotLost) {
  const ScriptAnalysis analysis = analyse_script(starved_job(), {.gpu_busy_share = 0.95});
  EXPECT_NEAR(analysis.loops.at(0).data_wait, 0.05, 1e-9);
  EXPECT_NEAR(analysis.loops[0].step, 0.95, 1e-9);
  EXPECT_EQ(analysis.functions.at(0).place.function, "train_step");
}

TEST(Script, ValidationIsTimeBetweenEpochs) {
  ScriptProfile profile = starved_job();
  profile.loaders["check"] = {
      .line = "train.py:30",
      .gradients = false,
      .last = 120,
      .arrived = 105,
      .totals = {{"wait", 9}, {"step", 1}, {"steps", 500}, {"timed_steps", 500}}};
  const Loop loop = analyse_script(profile, {}).loops.at(0);
  EXPECT_EQ(loop.steps, 101);
  EXPECT_DOUBLE_EQ(loop.data_wait, 0.3);
  EXPECT_DOUBLE_EQ(loop.between_epochs, 0.5);
}

TEST(Script, ASlowStartOfEachEpochIsNamed) {
  ScriptProfile profile = starved_job();
  LoaderProfile& loader = profile.loaders["train"];
  loader.totals["epochs"] = 4;
  loader.totals["epoch_start"] = 6;
  EXPECT_THAT(finding_ids(profile), testing::ElementsAre("workers_restart"));
  loader.persistent = true;
  EXPECT_THAT(finding_ids(profile), testing::ElementsAre("epoch_gap"));
  // No longer than it waits for the workers at any other time.
  loader.totals["epoch_start"] = 0.8;
  EXPECT_THAT(finding_ids(profile), testing::IsEmpty());
}

TEST(Script, OrdinaryImageBatchesAreNotLarge) {
  ScriptProfile profile = starved_job();
  profile.loaders["train"].field_bytes["[0]"] = 32 * 3 * 224 * 224 * 4;
  EXPECT_THAT(finding_ids(profile), testing::IsEmpty());
  profile.loaders["train"].field_bytes["['mask']"] = 32 * 4e6;
  EXPECT_THAT(analyse_script(profile, {}).findings.at(0).message,
              testing::HasSubstr("batch['mask'] is 87%"));
}

TEST(Script, WorkersThatCopyOrKeepGrowingAreNamedAndAHeapThatSettlesIsNot) {
  // In MB, of which the anonymous memory grows by this part.
  const auto grows = [](const std::vector<double>& readings, double allocated) {
    ScriptProfile profile = starved_job();
    for (auto& [index, worker] : profile.loaders["train"].worker_profiles) {
      for (const double reading : readings) {
        worker.memory.push_back({1e6 * reading, 1e6 * (2000 + (allocated * reading))});
      }
    }
    return analyse_script(profile, {}).has_finding("worker_memory_grows");
  };
  EXPECT_FALSE(grows({30, 400, 380, 420, 390, 430}, 1));
  EXPECT_TRUE(grows({30, 400, 380, 420, 390, 430}, 0));
  EXPECT_TRUE(grows({30, 200, 400, 600, 800, 1000}, 1));
}

TEST(Script, APauseIsAWriteStallOnlyIfTheJobWrites) {
  ScriptProfile profile = starved_job();
  profile.loaders["train"].totals["between"] = 5;
  profile.loaders["train"].stacks[stack_in("between", "save", Activity::in_io)] = {5};
  EXPECT_THAT(finding_ids(profile), testing::IsEmpty());
  EXPECT_THAT(finding_ids(profile, 100e6), testing::ElementsAre("write_stalls"));
}

// Alone, the loader gives 10 batches a second on two full cores, and the sleeping step takes 25.
ScriptRun starved_run() {
  LoopRecord record{.key = "train",
                    .batch_size = 32,
                    .workers = 2,
                    .loader_alone = AloneTime{20, 2, 4},
                    .step_alone = AloneTime{10, 0.4, 0}};
  for (int window = 0; window <= 10; ++window) {
    record.marks.emplace_back(10 * window, 100 + window);
  }
  return {.ranks = {record}, .profile = starved_job(), .cpu_seconds = {{99, 3}, {111, 27}}};
}

Analysis analysis_of(const ScriptRun& run) {
  const ScriptPoint point = script_point(run, run);
  Analysis analysis = analyse(point.measurement, {2, 2});
  analysis.script = point.script;
  return analysis;
}

TEST(ScriptPoint, TheLoaderAndTheStepAreStages) {
  const Analysis analysis = analysis_of(starved_run());
  EXPECT_DOUBLE_EQ(analysis.measured.items_per_second, 320);
  EXPECT_DOUBLE_EQ(analysis.measured.cpu_seconds_per_item, 2.0 / 320);
  ASSERT_EQ(analysis.stages.size(), 2);
  EXPECT_DOUBLE_EQ(analysis.stages[0].items_per_second, 320);
  EXPECT_DOUBLE_EQ(analysis.stages[1].items_per_second, 800);
  EXPECT_NEAR(analysis.predicted, 320, 1);
  EXPECT_EQ(analysis.bottleneck.stage, "loader");
  EXPECT_TRUE(fills_cores(analysis, 2));
  EXPECT_FALSE(fills_cores(analysis, 4));
}

TEST(ScriptPoint, PausesAddToTheSlowestStage) {
  ScriptRun run = starved_run();
  run.profile.loaders["train"].totals["between"] = 30;
  const Analysis analysis = analysis_of(run);
  EXPECT_NEAR(analysis.predicted, 80, 1);
  EXPECT_EQ(analysis.bottleneck.stage, "between_epochs");
}

TEST(ScriptPoint, TheEstimateStopsAtTheStep) {
  const Estimate estimate = estimate_for(analysis_of(starved_run()), {2, 2}).value();
  EXPECT_EQ(estimate.function, "decode (train.py:7)");
  EXPECT_NEAR(estimate.halved, 1 / (1 - (0.75 / 2)), 0.01);
  EXPECT_NEAR(estimate.free, 2.5, 0.01);
  EXPECT_EQ(estimate.next, "train_step (train.py:7)");
}

TEST(ScriptPoint, QueuedGpuWorkCoversTheWait) {
  ScriptRun run = starved_run();
  run.ranks[0].gpu = "Card";
  run.ranks[0].step_alone = AloneTime{10, 0.95, 0};
  EXPECT_NEAR(script_point(run, run).loop().data_wait, 0.05, 1e-9);
}

TEST(ScriptPoint, AHostThatRunsAheadOfItsGpuDoesNotStall) {
  ScriptRun run = starved_run();
  Totals& totals = run.profile.loaders["train"].totals;
  totals["wait"] = totals["step"] = 1;
  totals["stall"] = 8;
  run.ranks[0].gpu = "Card";
  run.ranks[0].step_alone = AloneTime{10, 1, 0};
  const Analysis analysis = analysis_of(run);
  EXPECT_NEAR(analysis.script->loops.front().stalls, 0, 1e-9);
  EXPECT_EQ(analysis.stages.size(), 2);
}

TEST(ScriptPoint, RanksThatShareTheirBatchesCountOnce) {
  ScriptRun run = starved_run();
  run.ranks.push_back(run.ranks[0]);
  run.ranks[1].rank = 1;
  const auto rate_with = [&run](std::vector<std::string> first, std::vector<std::string> second) {
    run.ranks[0].batch_digests = std::move(first);
    run.ranks[1].batch_digests = std::move(second);
    return analysis_of(run).measured.items_per_second;
  };
  EXPECT_DOUBLE_EQ(rate_with({"a", "b"}, {"a", "b"}), 320);
  EXPECT_DOUBLE_EQ(rate_with({"a", "b"}, {"c", "d"}), 640);
  EXPECT_DOUBLE_EQ(rate_with({"zeros", "zeros"}, {"zeros", "zeros"}), 640);
}

TEST(ScriptPoint, AStageThatWasNotAloneSaysSo) {
  ScriptRun run = starved_run();
  run.ranks[0].loader_alone.reset();
  const Analysis analysis = analysis_of(run);
  EXPECT_DOUBLE_EQ(analysis.stages[0].items_per_second, 320);
  EXPECT_THAT(analysis.warnings,
              testing::Contains(testing::Field(&Warning::id, "stages_not_alone")));
  run.ranks[0].marks.clear();
  EXPECT_THROW(script_point(run, run), Error);
}

}  // namespace
}  // namespace funnel
