#include "views/sweep/summary.hpp"

#include <gmock/gmock.h>

#include "base/progress.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "results/result/recording.hpp"
#include "results/result/warnings.hpp"
#include "support/timings.hpp"

namespace funnel::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const Style kPlain(false);

void add_point(Result& result, int threads, int batch_size, double rate, double model_rate = 920) {
  Measurement measurement = measurement_of({{"disk_read", 0.23, 0, threads},
                                            {"decode", 6.4, 0, threads},
                                            {"resize", 3.1, 0, threads},
                                            emulated_model(model_rate, 1)},
                                           rate, 4);
  measurement.stages.back().facts["description"] = "an emulated A100";
  measurement.dataset = {
      .items = 70112, .median_bytes = 214'000, .median_width = 1024, .median_height = 750};
  result.points.push_back(
      {.params = {{"batch_size", batch_size}, {"threads", threads}, {"image_size", 128}},
       .workload = {{"image_size", 128}}});
  record(result, result.points.size() - 1, {&measurement, 1});
}

Result empty_result() {
  return {.machine = {.affinity_cpus = 4, .usable_cores = 4}, .complete = true};
}

TEST(Summary, LabelsAnOnlyRow) {
  Result result = empty_result();
  add_point(result, 2, 64, 391);
  add_point(result, 2, 256, 300);
  const std::string text = summary(result, kPlain);
  EXPECT_THAT(text, testing::ContainsRegex("\n  2 threads +391\\*"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("count as equal")));
}

TEST(Summary, GivesTheAnswerAndThenTheEvidence) {
  Result result = empty_result();
  add_point(result, 1, 64, 103);
  add_point(result, 1, 256, 102);
  add_point(result, 4, 64, 405);
  add_point(result, 4, 256, 407);
  EXPECT_EQ(summary(result, kPlain), R"(70,112 images (median 1024×750, 214 kB) · 4 usable cores
Model: an emulated A100. --model-rate sets yours.

Slowest stage: decode (CPU). The emulated GPU would wait 56% of the time.
Best: 405 img/s ±0.1% at batch 64, 4 threads.
More threads will not help: make decode cheaper, or add cores.
Predicted from the stages alone: 411 (+1.5%).

  limit         img/s                stage      per image
  4 cores         411  █████▍        disk_read   0.230 ms   2%
                                     decode      6.400 ms  66%  ◀
                                     resize      3.100 ms  32%
  emulated GPU    920  ████████████  model       1.087 ms

  img/s, * best  batch 64   batch 256   slowest
  1 thread            103         102   decode
  4 threads           405*        407   decode
  Rates within 3% count as equal, so the best is the one of those with the
  fewest threads and the smallest batch.
  Batch size makes no difference here, though it may to a real model.
)");
  EXPECT_EQ(problems(result, kPlain), "");
}

TEST(Summary, AdmitsThatTheBestPointsLeadMayBeNoise) {
  Result result = empty_result();
  add_point(result, 4, 64, 380);
  add_point(result, 4, 256, 405);
  EXPECT_THAT(summary(result, kPlain), Not(HasSubstr("cannot tell")));
  result.points[0].analysis->measured.set_margin(0.08);
  EXPECT_THAT(summary(result, kPlain),
              HasSubstr("This run cannot tell that from 380 img/s at batch 64, 4 threads."));
}

TEST(Summary, DoesNotCallNoisyRatesTheSame) {
  Result result = empty_result();
  add_point(result, 4, 64, 405);
  add_point(result, 4, 256, 407);
  result.points[1].analysis->measured.margin = 0.14;
  EXPECT_THAT(summary(result, kPlain), Not(HasSubstr("no difference")));
}

TEST(Summary, AdvisesMoreThreadsWhileCoresAreIdle) {
  Result result = empty_result();
  add_point(result, 1, 64, 103);
  EXPECT_THAT(summary(result, kPlain),
              HasSubstr("Give decode more threads: the pipeline keeps 1.0 of 4 cores busy."));
  add_point(result, 2, 64, 104);
  EXPECT_THAT(summary(result, kPlain), HasSubstr("More threads for decode were tried"));
}

TEST(Summary, LabelsARateThatTheEmulatorSets) {
  Result result = empty_result();
  add_point(result, 4, 64, 100, 100);
  add_point(result, 4, 256, 90, 100);
  const std::string text = summary(result, kPlain);
  EXPECT_THAT(text, HasSubstr("Slowest stage: model (emulated GPU)."));
  EXPECT_THAT(text, HasSubstr("100 img/s ±0.1% (emulated)"));
  EXPECT_THAT(text, HasSubstr("model (emulated)"));
  EXPECT_THAT(text, HasSubstr("a faster loader would gain nothing"));
  EXPECT_THAT(text, Not(HasSubstr("no difference")));
}

TEST(Summary, DrawsNoLimitBelowTheMeasuredRate) {
  Result result = empty_result();
  add_point(result, 4, 64, 115, 100);
  const std::string text = summary(result, kPlain);
  EXPECT_THAT(text, testing::ContainsRegex("emulated GPU +115 "));
  EXPECT_THAT(text, HasSubstr("Predicted from the stages alone: 100"));
  EXPECT_THAT(text, HasSubstr("The stage times give only 100 img/s (emulated GPU). The stages"));
}

TEST(Summary, SaysWhyALimitIsBelowWhatItsTimesGive) {
  Result result = empty_result();
  add_point(result, 4, 64, 300);
  Limit& cores = result.points[0].analysis->limits.front();
  cores.efficiency = 0.75;
  cores.items_per_second *= cores.efficiency;
  EXPECT_THAT(summary(result, kPlain),
              HasSubstr("The stage times give 411 img/s (4 cores). The limit is lower"));
}

TEST(Summary, NamesWhatTheThreadsAre) {
  const auto text_for = [](const Timing& stage, const auto& change) {
    Result result = empty_result();
    Measurement measurement = measurement_of({stage}, 100, 4);
    change(measurement.stages.front());
    result.points.push_back({.params = {{"batch_size", 8}, {"threads", 2}}});
    record(result, 0, {&measurement, 1});
    return summary(result, kPlain);
  };
  const std::string loader = text_for({"loader", 10}, [](StageRecord& stage) {
    stage.source = true;
    stage.inner_threads = 2;
  });
  EXPECT_THAT(loader, HasSubstr("at batch 8, num_workers=2."));
  EXPECT_THAT(loader, Not(HasSubstr("thread")));
  const std::string waiting = text_for({"loader", 1, 9}, [](StageRecord& stage) {
    stage.source = true;
    stage.inner_threads = 2;
  });
  EXPECT_THAT(waiting, HasSubstr("loader.threads=4"));
  const std::string model = text_for({"model", 10}, [](StageRecord& stage) {
    stage.batch = true;
    stage.inner_threads = 2;
  });
  EXPECT_THAT(model, HasSubstr("at batch 8, 2 inner threads."));
  EXPECT_THAT(model, HasSubstr("Give model more inner threads"));
  EXPECT_EQ(params_text({{"threads", 1}}, ThreadsAre::in_flight), "1 request in flight");
}

TEST(Summary, DoesNotCallAGpuFedThatWasSeenToWait) {
  Result result = empty_result();
  add_point(result, 4, 64, 92, 100);
  EXPECT_THAT(summary(result, kPlain), HasSubstr("would wait 8% of the time"));
  EXPECT_THAT(summary(result, kPlain), Not(HasSubstr("gain nothing")));
}

TEST(Summary, FitsLongSettingsAndManyWorkloadsInto80Columns) {
  Result result = empty_result();
  for (int workload = 0; workload < 5; ++workload) {
    for (int batch_size = 1; batch_size <= 1'000'000; batch_size *= 10) {
      add_point(result, 4, batch_size, 405);
      const Params::value_type setting{"a_stage_with_a_long_name.and_a_long_parameter", workload};
      result.points.back().params.insert(setting);
      result.points.back().workload.insert(setting);
    }
  }
  const std::string text = summary(result, kPlain);
  EXPECT_THAT(text, HasSubstr("Slowest stage in 5 of 5 workloads: decode (CPU)."));
  EXPECT_THAT(text, HasSubstr("batch 1000000"));
  EXPECT_THAT(text, Not(HasSubstr("…")));
  for (const std::string& line : split(text, '\n')) {
    EXPECT_LE(width_of(line), 80) << line;
  }
}

TEST(Problems, ListFailuresAndSayEachWarningOnce) {
  Result result = empty_result();
  add_point(result, 4, 64, 200);
  add_point(result, 4, 128, 200);
  add_point(result, 4, 256, 200);
  result.points.back().analysis.reset();
  result.points.back().failure = PointFailure{"decode: \x1b[2Jcrashed"};
  EXPECT_THAT(summary(result, kPlain), HasSubstr("failed"));
  const std::string text = problems(result, kPlain);
  EXPECT_THAT(text,
              HasSubstr("Failed at size 128, batch 256, 4 threads:\n  decode: ?[2Jcrashed\n"));
  EXPECT_EQ(text.find("prediction_missed"), text.rfind("prediction_missed"));
  EXPECT_THAT(warnings_of(result).at(0).message, HasSubstr("At 2 of 3 points"));
}

TEST(Figures, HaveThreeDigits) {
  EXPECT_EQ(rate_text(0.01234), "0.0123");
  EXPECT_EQ(rate_text(99.97), "100");
  EXPECT_EQ(rate_text(1234567), "1,230,000");
  EXPECT_EQ(bytes_text(999'700), "1 MB");
}

TEST(ProgressLine, ShowsTheTimeLeftWithinTheWidth) {
  EXPECT_EQ(progress_line(0.5, 11.2, "batch 64", 79),
            "[████████        ]  50%  12 s left  batch 64");
  EXPECT_EQ(progress_line(0, 600, "a long label", 44),
            "[                ]   0%  10 min left  a lon…");
}

}  // namespace
}  // namespace funnel::test
