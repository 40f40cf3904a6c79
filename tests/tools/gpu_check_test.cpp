#include <gmock/gmock.h>

#include <string>

#include "base/clock.hpp"
#include "base/command.hpp"
#include "gpu_check/cases.hpp"
#include "gpu_check/diagnostics.hpp"
#include "gpu_check/judgement.hpp"
#include "gpu_check/planted.hpp"
#include "gpu_check/report.hpp"
#include "gpu_check/whole_jobs.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace funnel::gpu_check {

namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Json stage(const std::string& backend, double rate) {
  return {{"name", "model"},
          {"backend", backend},
          {"items_per_second", rate},
          {"counters", {{backend == "cuda" ? "bytes" : "flops", 1e9}}},
          {"facts", {{"self_check", "passed"}}}};
}

Json point(const std::vector<Json>& stages, double together = 1) {
  return {{"status", "ok"},
          {"params", {{"batch_size", 8}, {"gemm.precision", "fp16"}}},
          {"measured", {{"items_per_second", together}}},
          {"bottleneck", {{"resource", "gpu"}}},
          {"stages", stages}};
}

Row against_pytorch(double funnels_rate, const Json& answer) {
  return judge_against_pytorch({"gemm"}, point({stage("cublas", funnels_rate)}), answer);
}

Row overlap_of(double copy, double computation, double together) {
  return judge_overlap("", point({stage("cuda", copy), stage("cublas", computation)}, together));
}

Outcome sweep_outcome(const gpu_check::Run& run) { return judge_sweep({}, run).outcome; }

TEST(GpuCheckSpeed, NeedsNinetyFivePercentOfPyTorch) {
  const Json answer{{"items_per_second", 1000}, {"flops", 1e9}};
  EXPECT_EQ(against_pytorch(951, answer).outcome, Outcome::passed);
  EXPECT_EQ(against_pytorch(949, answer).outcome, Outcome::failed);
  EXPECT_EQ(against_pytorch(949, answer).reference, "1");
}

TEST(GpuCheckJobs, ARateMustAgreeWithinATenthOrBeNoSlower) {
  EXPECT_EQ(judge_ratio("", 109, 100).outcome, Outcome::passed);
  EXPECT_EQ(judge_ratio("", 111, 100).outcome, Outcome::failed);
  EXPECT_EQ(judge_ratio("", 89, 100).outcome, Outcome::failed);
  EXPECT_EQ(judge_ratio("", 200, 100, true).outcome, Outcome::passed);
  EXPECT_EQ(judge_ratio("", 99, 100, true).outcome, Outcome::failed);
}

TEST(GpuCheckSpeed, RefusesToCompareDifferentWork) {
  const Row row = against_pytorch(2000, {{"items_per_second", 1000}, {"flops", 2e9}});
  EXPECT_EQ(row.outcome, Outcome::failed);
  EXPECT_THAT(row.note, HasSubstr("The work differs"));
  EXPECT_EQ(against_pytorch(2000, {{"items_per_second", 1}, {"bytes", 1e9}}).outcome,
            Outcome::failed);
}

TEST(GpuCheckSpeed, OnlyAMissingPyTorchThatWasNotAskedForIsSkipped) {
  EXPECT_EQ(judge_without_answer({}, {3}, false).outcome, Outcome::skipped);
  EXPECT_EQ(judge_without_answer({}, {127}, false).outcome, Outcome::skipped);
  EXPECT_EQ(judge_without_answer({}, {3}, true).outcome, Outcome::failed);
  EXPECT_EQ(judge_without_answer({}, {139}, false).outcome, Outcome::failed);
  EXPECT_EQ(judge_without_answer({}, {}, false).outcome, Outcome::not_run);
  EXPECT_EQ(against_pytorch(1, {{"error", "out of memory"}}).outcome, Outcome::failed);
}

TEST(GpuCheckSpeed, AsksPyTorchForThePointsOwnWork) {
  const Case one{"gemm", Json::parse(R"({"pipeline": [{"stage": "gemm", "n": 5}],
      "sweep": {"batch_size": 8, "gemm.precision": ["fp16"]}, "measure": {"max_seconds": 2}})")};
  const Json at = point({stage("cublas", 3000)});
  EXPECT_EQ(dump(pytorch_request(one, at)),
            R"({"stage":"gemm","n":5,"batch_size":8,"precision":"fp16","seconds":1.0})");
  EXPECT_EQ(funnel_row(one, at).name, "gemm, fp16");
  EXPECT_EQ(funnel_row(one, at).measured, "3 TFLOP/s");
}

TEST(GpuCheckOverlap, NeedsToBeWithinFivePercentOfTheSlowerStage) {
  EXPECT_EQ(overlap_of(1000, 1200, 951).outcome, Outcome::passed);
  EXPECT_EQ(overlap_of(1200, 1000, 951).outcome, Outcome::passed);
  EXPECT_EQ(overlap_of(1000, 1200, 949).outcome, Outcome::failed);
}

TEST(GpuCheckOverlap, DoesNotPassWhereNoOverlapWouldLookTheSame) {
  EXPECT_EQ(overlap_of(1000, 100'000, 990).outcome, Outcome::failed);
  EXPECT_EQ(repeats_to_match_the_copy(point({stage("cuda", 1000), stage("cublas", 100'000)})), 100);
  EXPECT_EQ(repeats_to_match_the_copy(point({stage("cuda", 1000), stage("cublas", 100)})), 1);
}

TEST(GpuCheckSweep, PassesOnlyIfEveryPointRanAndTheGpuCheckedItself) {
  const Json good = point({stage("cudnn", 1)});
  EXPECT_EQ(sweep_outcome({0, "", {good, point({stage("onednn", 1)})}}), Outcome::passed);
  EXPECT_EQ(sweep_outcome({0, "", {point({stage("onednn", 1)})}}), Outcome::failed);
  EXPECT_EQ(sweep_outcome({0, "", {}}), Outcome::failed);
  EXPECT_EQ(sweep_outcome({3, "no cuDNN", {}}), Outcome::failed);
  EXPECT_EQ(sweep_outcome({139, "", {good}}), Outcome::failed);
  EXPECT_EQ(sweep_outcome({}), Outcome::not_run);

  Json unchecked = good;
  unchecked["stages"][0]["facts"].clear();
  EXPECT_EQ(sweep_outcome({0, "", {unchecked}}), Outcome::failed);

  Json wrong = good;
  wrong.update({{"status", "failed"}, {"error", "dx is wrong"}});
  const Row row = judge_sweep({}, {1, "", {good, wrong}});
  EXPECT_EQ(row.outcome, Outcome::failed);
  EXPECT_EQ(row.measured, "1 of 2 points");
  EXPECT_THAT(row.note, AllOf(HasSubstr("dx is wrong"), HasSubstr("gemm.precision=fp16")));
}

TEST(GpuCheckReport, PassesOnlyIfSomethingPassedAndNothingIsLeftUndone) {
  const auto passed = [](Outcome one, Outcome other) {
    return Report{.sections = {{"", "", {{"", one}, {"", other}}}}}.passed();
  };
  EXPECT_TRUE(passed(Outcome::passed, Outcome::skipped));
  EXPECT_FALSE(passed(Outcome::skipped, Outcome::skipped));
  EXPECT_FALSE(passed(Outcome::passed, Outcome::failed));
  EXPECT_FALSE(passed(Outcome::passed, Outcome::not_run));
}

TEST(GpuCheckReport, NeverRoundsAMissUpToTheTarget) {
  const Row row = against_pytorch(949, {{"items_per_second", 1000}, {"flops", 1e9}});
  EXPECT_THAT(report_text({.sections = {{"Speed", "PyTorch", {row}}}}), HasSubstr("94%  FAILED"));
}

TEST(GpuCheckReport, GivesNoRateForATestDouble) {
  const std::vector<Section> sections =
      without_rates({{"Speed",
                      "PyTorch",
                      {{"fast", Outcome::passed, "", "7 GB/s", "6 GB/s", 1.17},
                       {"broken", Outcome::failed, "PyTorch failed", "7 GB/s"}}}});
  EXPECT_EQ(sections[0].rows[0].outcome, Outcome::skipped);
  EXPECT_EQ(sections[0].rows[1].outcome, Outcome::failed);
  EXPECT_THAT(report_text({.gpu = {"a test double"}, .sections = sections}),
              AllOf(Not(HasSubstr("GB/s")), Not(HasSubstr("117")), HasSubstr("not a GPU")));
}

TEST(GpuCheckDiagnostics, OnlyAContainerOrMigExcusesAnUnknownState) {
  const auto judged = [](const char* state, const char* bound, const char* evidence) {
    const Json verdict{{"bound", bound},
                       {"summary", ""},
                       {"gpu", {{"state", state}, {"evidence", evidence}, {"next", nullptr}}}};
    return judge_watch("", {.status = 0, .results = std::vector<Json>(1, verdict)},
                       {{"computing"}, "gpu"});
  };
  EXPECT_EQ(judged("computing", "gpu", "").outcome, Outcome::passed);
  EXPECT_EQ(judged("computing", "cpu", "").outcome, Outcome::failed);
  EXPECT_EQ(judged("not_used", "gpu", "").outcome, Outcome::failed);
  EXPECT_EQ(judged("libraries_only", "gpu", "a container").outcome, Outcome::failed);
  EXPECT_EQ(judged("unknown", "gpu", "NVML cannot be used.").outcome, Outcome::failed);
  const Row hidden = judged("unknown", "waiting", "Inside a container.");
  EXPECT_EQ(hidden.outcome, Outcome::skipped);
  EXPECT_EQ(hidden.note, "Inside a container.");
}

TEST(GpuCheckDiagnostics, AWaitThatTheGpuCoversMustNotCount) {
  const auto outcome = [](const char* seen) {
    return judge_covered_wait("", {.status = 0, .results = std::vector<Json>(1, Json::parse(seen))})
        .outcome;
  };
  EXPECT_EQ(outcome(R"({"loop": {"shares": {"data_wait": 0.02}}})"), Outcome::passed);
  EXPECT_EQ(outcome(R"({"loop": {"shares": {"data_wait": 0.75}}})"), Outcome::failed);
  EXPECT_EQ(outcome(R"({"loop": null})"), Outcome::failed);
}

TEST(GpuCheckDiagnostics, APlantedFaultNeedsItsLineAndABoundThatHolds) {
  const auto printed = [](const Json& json) {
    return gpu_check::Run{.status = 0, .results = std::vector<Json>(1, json)};
  };
  const auto outcome = [&](int line, double fixed_seconds) {
    Json point = Json::parse(R"({"step_time": {"seconds": 10}, "gpu_time": {"causes": [
        {"kind": "sync", "line": 7, "least_step_seconds": 6}]}})");
    return judge_planted("sync", printed(point), printed({{"step_seconds", 10}, {"line", line}}),
                         printed({{"step_seconds", fixed_seconds}}))
        .outcome;
  };
  EXPECT_EQ(outcome(7, 7), Outcome::passed);
  EXPECT_EQ(outcome(8, 7), Outcome::failed);
  EXPECT_EQ(outcome(7, 5), Outcome::failed);
  EXPECT_EQ(outcome(7, 9), Outcome::failed);
  EXPECT_EQ(judge_healthy(printed({{"gpu_time", nullptr}})).outcome, Outcome::failed);
}

TEST(GpuCheckDiagnostics, ABrokenChainFailsWithItsCause) {
  const Row row = judge_doctor({.status = 3, .complaint = "no cuDNN"});
  EXPECT_EQ(row.outcome, Outcome::failed);
  EXPECT_EQ(row.note, "no cuDNN");
  EXPECT_EQ(judge_doctor({}).outcome, Outcome::not_run);
}

TEST(GpuCheckCases, OlderCardsKeepTheirOwnPrecisions) {
  Cases cases{.comparisons = {{"", Json::parse(R"({"sweep": {
      "a.precision": ["fp32", "tf32", "fp16", "bf16"], "b.precision": "fp16"}})")}}};
  EXPECT_TRUE(drop_newer_precisions(cases));
  EXPECT_EQ(dump(cases.comparisons[0].config["sweep"]),
            R"({"a.precision":["fp32","fp16"],"b.precision":"fp16"})");
  EXPECT_FALSE(drop_newer_precisions(cases));
}

TEST(GpuCheckCases, AMistakeIsReportedWithItsPlace) {
  test::TempDir folder;
  const auto error_in = [&folder](const std::string& text) {
    return test::error_from([&] { load_cases(folder.write("cases.json", text), folder.path()); });
  };
  EXPECT_THAT(error_in("{}"), HasSubstr("has no cases"));
  EXPECT_THAT(error_in(R"({"overlap": {}})"),
              AllOf(HasSubstr("cases.json:1:2"), HasSubstr("overlaps")));
  EXPECT_THAT(error_in(R"({"configs": {"max_seconds": 1, "cases": [{"config": "gone.json"}]}})"),
              HasSubstr("gone.json"));
  EXPECT_THAT(
      error_in(R"({"overlaps": {"max_seconds": 1, "cases": [{"name": "", "pipeline": [{}]}]}})"),
      HasSubstr("2 stages"));
}

TEST(GpuCheckCommand, GivesWhatAProgramSaidOrStopsItAtTheDeadline) {
  const double later = wall_seconds() + 100;
  const Finished done = run_until(later, {"sh", "-c", "cat; echo a >&2; echo b >&2; exit 3"}, "in");
  EXPECT_EQ(done.status, 3);
  EXPECT_EQ(done.output, "in");
  EXPECT_EQ(done.complaint(), "b");
  EXPECT_EQ(run_until(later, {"/no/such/program"}).status, 127);
  EXPECT_EQ(run_until(wall_seconds() + 0.05, {"sleep", "100"}).status, std::nullopt);
}

}  // namespace

}  // namespace funnel::gpu_check
