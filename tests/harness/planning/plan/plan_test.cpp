#include <gmock/gmock.h>

#include "core/spec/format.hpp"
#include "core/spec/lanes.hpp"
#include "support/errors.hpp"
#include "support/planning.hpp"

namespace funnel::test {
namespace {

using testing::HasSubstr;

std::string pipeline(const std::string& stages, const std::string& rest = "") {
  return R"({"pipeline": [)" + stages + "]" + rest + "}";
}

// "a b x4 | c x1 q8": each lane's stages, workers and queue.
std::string lanes_of(const std::string& stages) {
  const PointSpec point = point_of(stages, 4, 8);
  std::string text;
  for (const LaneSpec& lane : point.lanes) {
    text += text.empty() ? "" : " | ";
    for (std::size_t stage = lane.first; stage < lane.end; ++stage) {
      text += point.stages[stage].name + " ";
    }
    text += "x" + std::to_string(lane.workers) +
            (lane.queue > 0 ? " q" + std::to_string(lane.queue) : "");
  }
  return text;
}

TEST(Lanes, FollowTheRules) {
  EXPECT_EQ(lanes_of(R"({"stage": "disk_read"}, {"stage": "decode"}, {"stage": "emulated_gpu"})"),
            "disk_read decode x4 | emulated_gpu x1 q2");
  EXPECT_EQ(
      lanes_of(R"({"stage": "disk_read"}, {"stage": "decode", "threads": 2}, {"stage": "resize"})"),
      "disk_read x4 | decode x2 q8 | resize x4 q8");
  EXPECT_EQ(lanes_of(R"({"stage": "upload", "name": "copy"}, {"stage": "emulated_gpu", "name": "a"},
                        {"stage": "emulated_gpu", "name": "b", "prefetch": 5})"),
            "copy x1 q2 | a b x1 q5");
  EXPECT_EQ(
      lanes_of(R"({"stage": "upload", "lane": "loop"}, {"stage": "emulated_gpu", "lane": "loop"})"),
      "upload emulated_gpu x1 q2");
  EXPECT_EQ(lanes_of(R"({"stage": "disk_read", "lane": "io", "threads": 9},
                        {"stage": "decode", "lane": "io"}, {"stage": "resize"})"),
            "disk_read decode x9 | resize x4 q18");
}

TEST(Lanes, GiveInnerThreadsOnlyToBatchStagesOnTheCpu) {
  const PointSpec point =
      point_of(R"({"stage": "simulate"}, {"stage": "emulated_gpu"}, {"stage": "picky"})", 3, 8);
  EXPECT_EQ(point.stages[0].inner_threads, 1);
  EXPECT_EQ(point.stages[1].inner_threads, 1);
  EXPECT_EQ(point.stages[2].inner_threads, 3);
}

TEST(Sweep, CoversEveryCombinationOnce) {
  const Plan plan = plan_of(pipeline(R"({"stage": "reporter"})", R"(, "sweep": {
      "threads": [1, 2, 2.0], "reporter.level": [1, 2], "reporter.ratio": [0.25, 1]})"));
  ASSERT_EQ(plan.points.size(), 8);
  const Params workload{{"image_size", 224}, {"reporter.level", 2}};
  EXPECT_EQ(plan.points[7].workload, workload);
  Params params{{"batch_size", 64}, {"threads", 2}, {"reporter.ratio", 1.0}};
  params.insert(workload.begin(), workload.end());
  EXPECT_EQ(plan.points[7].params, params);
  EXPECT_EQ(plan.points[7].spec.stages[0].params.at("level"), Value(2));
}

TEST(Sweep, CanSwitchAStageOff) {
  const Plan plan = plan_of(pipeline(R"({"stage": "resize"}, {"stage": "augment"})"),
                            {.set = {"augment.enabled=true,false"}});
  EXPECT_EQ(plan.points.at(0).spec.stages.size(), 2);
  EXPECT_EQ(plan.points.at(1).spec.stages.size(), 1);
}

TEST(Plan, CarriesShapesFromStageToStage) {
  const PointSpec point = plan_of(default_config_text(std::nullopt, 2)).points.back().spec;
  EXPECT_EQ(format_text(point.stages[2].input), "an image (uint8 ?×?×3)");
  EXPECT_EQ(format_text(point.stages[5].input), "a tensor (float32 3×224×224)");
  // One batch being filled, two queued and one in the model.
  EXPECT_EQ(pooled_bytes(point), std::uint64_t{4} * 256 * 3 * 224 * 224 * 4);
}

TEST(Plan, GeneratesTheInputThatTheFirstReaderWants) {
  const auto input_of = [](const std::string& stages) {
    return format_text(point_of(stages, 1, 1).stages[0].input);
  };
  EXPECT_EQ(input_of(R"({"stage": "simulate"}, {"stage": "decode"})"), "encoded bytes (uint8 ?)");
  EXPECT_EQ(input_of(R"({"stage": "normalize"})"), "an image (uint8 8×8×3)");
  EXPECT_EQ(input_of(R"({"stage": "ledger"})"), "a tensor (float32 3×8×8)");
  EXPECT_EQ(input_of(R"({"stage": "simulate"}, {"stage": "emulated_gpu"})"),
            "a tensor (float32 1)");
}

TEST(Plan, ResolvesPathsFromTheConfigsFolder) {
  const PointSpec point =
      point_of(R"({"stage": "reporter", "level": 1, "file": "../x/y.txt"})", 1, 1);
  EXPECT_EQ(point.stages[0].params.at("file"), Value("/x/y.txt"));
}

TEST(Plan, UsesSyntheticPhotosOnlyForAStageThatReadsADataset) {
  EXPECT_TRUE(plan_of(pipeline(R"({"stage": "disk_read"})")).synthetic);
  const Plan unread = plan_of(pipeline(R"({"stage": "simulate"})"), {.data = "/"});
  EXPECT_FALSE(unread.synthetic || unread.dataset_path);
  EXPECT_EQ(unread.warnings.at(0).id, "dataset_unused");
}

TEST(Backends, AutoTakesTheBestAvailableAndSaysWhy) {
  EXPECT_EQ(point_of(R"({"stage": "decode"})", 1, 1).stages[0].backend, "opencv");
  const Plan plan = plan_of(pipeline(R"({"stage": "picky"})"));
  EXPECT_EQ(plan.points[0].spec.stages[0].backend, "cpu");
  EXPECT_THAT(plan.warnings.at(0).message, HasSubstr("gpu is unavailable: no NVIDIA driver"));
  EXPECT_THAT(error_from([] { plan_of(pipeline(R"({"stage": "picky", "backend": "gpu"})")); },
                         ErrorKind::unavailable),
              HasSubstr("no NVIDIA driver"));
}

TEST(ResolvedConfig, HasTheDefaultsAndPlansTheSameSweep) {
  const Plan plan =
      plan_of(default_config_text(std::nullopt, 2), {.set = {"decode.backend=opencv,turbojpeg"}});
  EXPECT_THAT(plan.resolved_config, HasSubstr(R"("fit":"stretch")"));
  const Plan again = plan_of(plan.resolved_config);
  EXPECT_EQ(again.resolved_config, plan.resolved_config);
  EXPECT_EQ(again.points.size(), 8);
  EXPECT_EQ(again.points.back().spec.lanes.size(), 2);
}

TEST(Mistakes, InThePipelineAreNamedWithTheirPlace) {
  for (
      const auto& [stages, cause] : std::vector<std::pair<std::string, std::string>>{
          {R"({"stage": "decod"})",
           R"(c.json:1:15: pipeline[0]: unknown stage "decod". Did you mean "decode"?)"},
          {R"({"stage": "decode", "backend": "opencb"})", R"(Did you mean "opencv"?)"},
          {R"({"stage": "decode", "scale": true})",
           R"(pipeline[0].scale: decode has no parameter "scale". Did you mean "scaled"?)"},
          {R"({"stage": "decode", "thread": 2})", R"(Did you mean "threads"?)"},
          {R"({"stage": "decode", "scaled": 1})", "scaled must be true or false, not 1"},
          {R"({"stage": "decode", "threads": [1, 2]})", R"(Lists of values go under "sweep")"},
          {R"({"stage": "disk_read", "cache": "clod"})", R"(Did you mean "cold"?)"},
          {R"({"stage": "simulate", "cpu_us": -1})",
           "cpu_us must be a number from 0 to 3600000000"},
          {R"({"stage": "reporter"})", R"(reporter needs "level": a whole number from 1 to 9)"},
          {R"({"stage": "emulated_gpu", "preset": "a100", "images_per_second": 5})", "not both"},
          {R"({"stage": "disk_read"}, {"stage": "resize"})",
           R"(resize takes an image, but disk_read gives encoded bytes. Did you mean to put "decode")"},
          {R"({"stage": "simulate"}, {"stage": "disk_read"})", "must come first"},
          {R"({"stage": "emulated_gpu"}, {"stage": "simulate"})", "takes one item"},
          {R"({"stage": "upload"}, {"stage": "picky"})",
           "host memory, but upload gives data in device"},
          {R"({"stage": "picky"}, {"stage": "ledger"})", "picky gives nothing"},
          {R"({"stage": "simulate", "enabled": false})", "every stage of the pipeline is disabled"},
          {R"({"stage": "simulate", "prefetch": 4})", "the first lane has none"},
          {R"({"stage": "resize", "lane": "a"}, {"stage": "augment"}, {"stage": "simulate", "lane": "a"})",
           "must follow each other"},
          {R"({"stage": "resize", "lane": "a"}, {"stage": "picky", "lane": "a"})",
           "both sample and batch"},
          {R"({"stage": "resize", "lane": "a", "threads": 1}, {"stage": "augment", "lane": "a", "threads": 2})",
           "another stage of its lane sets 1"}}) {
    EXPECT_THAT(error_from([text = pipeline(stages)] { plan_of(text); }), HasSubstr(cause));
  }
}

TEST(Mistakes, InTheSweepAreFoundAtAnyPoint) {
  for (const auto& [sweep, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"("batchsize": 1)", R"(Did you mean "batch_size"?)"},
           {R"("threads": [1, 0])",
            "sweep.threads[1]: threads must be a whole number from 1 to 1024"},
           {R"("modle.preset": "a100")", R"(Did you mean "model"?)"},
           {R"("emulated_gpu.preset": "a100")", R"(Did you mean "model"?)"},
           {R"("model.preset": ["a100", "b200"])", "must be a100, h100, "},
           {R"("model.name": "x")", "cannot be swept"}}) {
    const std::string text =
        pipeline(R"({"stage": "emulated_gpu", "name": "model"})", R"(, "sweep": {)" + sweep + "}");
    EXPECT_THAT(error_from([&] { plan_of(text); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace funnel::test
