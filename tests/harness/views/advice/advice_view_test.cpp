#include "views/advice/advice_view.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "results/result/recording.hpp"
#include "support/timings.hpp"

namespace funnel::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Of one stage, as for a script without a loader.
Result advised(std::vector<Fix> fixes) {
  Result result{
      .method = kScriptMethod,
      .command = {"funnel", "advise", "--max-seconds", "2", "--", "job.py", "--max-seconds=1"},
      .config = R"({"measure": {"max_seconds": 2}})",
      .machine = {.affinity_cpus = 4, .usable_cores = 4},
      .complete = true};
  Measurement measurement = measurement_of({{"step", 5, 0, 1}}, 200, 4);
  result.points.push_back({.params = {{"batch_size", 32}, {"threads", 0}}});
  record(result, 0, {&measurement, 1});
  result.points[0].analysis->script = ScriptAnalysis{.loops = {Loop{}}};
  result.advice = Advice{.fixes = std::move(fixes), .not_tried = {{"pin_memory", "No GPU."}}};
  return result;
}

Fix fix_with(const std::string& id, const std::string& verdict, double high) {
  return {
      .id = id,
      .action = "Do " + id,
      .code = "x = 1",
      .gain = Gain{
          .measured = 1.1, .low = 0.9, .high = high, .verdict = verdict, .items_per_second = 220}};
}

std::string printed(const Result& result) { return advice_view(result, Style(false)); }

std::string flat(const Result& result) {
  return replaced(replaced(printed(result), "\n  ", " "), "\n", " ");
}

TEST(AdviceView, SaysWhenThereIsNothingToTryAndKeepsTheReasonsForAPage) {
  const Result result = advised({});
  EXPECT_THAT(printed(result), HasSubstr("at batch 32, num_workers=0.\n"));
  EXPECT_THAT(printed(result), HasSubstr("\nFunnel has no setting to try.\n"));
  EXPECT_THAT(printed(result), Not(HasSubstr("pin_memory")));
  EXPECT_THAT(html_of(reporting::advice_answer(result)), HasSubstr("pin_memory"));
}

TEST(AdviceView, SaysWhatToRunWhenAFixIsNotSettled) {
  Result result = advised({fix_with("open", "unclear", 1.15), fix_with("small", "unclear", 1.14)});
  EXPECT_THAT(printed(result),
              HasSubstr("\nNot settled. To measure for longer, run:\n"
                        "  funnel advise --max-seconds 6 -- job.py '--max-seconds=1'\n"));
  EXPECT_THAT(printed(result), HasSubstr("[open]\n\nNot shown to help:\n  Do small"));
  EXPECT_THAT(printed(result), Not(HasSubstr("None of")));

  result.advice->fixes[1] = fix_with("good", "helps", 1.3);
  EXPECT_THAT(printed(result), HasSubstr("\nNot settled:\n  Do open"));
  EXPECT_THAT(printed(result), Not(HasSubstr("--max-seconds")));

  result.advice->fixes = {fix_with("small", "unclear", 1.14)};
  EXPECT_THAT(printed(result), HasSubstr("None of the fixes that were tried was shown to help."));
}

TEST(AdviceView, IndentsEachLineOfCodeAndBreaksNone) {
  const std::string long_line = "    " + join(std::vector<std::string>(30, "word"), " ");
  Fix fix = fix_with("good", "helps", 1.3);
  fix.code = "def f():\n" + long_line;
  const std::string text = printed(advised({fix}));
  EXPECT_THAT(text, HasSubstr("\n       def f():\n       " + long_line + "\n"));
  EXPECT_THAT(text, Not(HasSubstr("in Funnel")));
}

TEST(AdviceView, SaysThatAScriptsStepWasEmulated) {
  Fix fix = fix_with("good", "helps", 1.3);
  fix.gain->emulated = true;
  Result result = advised({fix});
  result.points[0].analysis->stages[0].record.emulated = true;
  result.advice->combination = Combination{{fix}, *fix.gain};
  result.advice->sizing = {.gpu_items_per_second = 900, .now = Needs{.summary = "rent 4 vCPUs"}};
  EXPECT_THAT(flat(result), HasSubstr("With the best fix [good], the rate goes from 200 to 220 "));
  EXPECT_THAT(flat(result), HasSubstr("/s, with the step emulated. "));
  EXPECT_THAT(flat(result), HasSubstr("To keep the emulated step (900 "));
  EXPECT_THAT(flat(result), Not(HasSubstr("is slowest")));
  EXPECT_THAT(flat(result), Not(HasSubstr("GPU's limit")));

  result.advice->combination->gain.next_stage = "loader";
  EXPECT_THAT(flat(result), HasSubstr("Then loader is slowest."));
}

TEST(AdviceView, PutsTheFixesBetweenTheVerdictAndTheEvidence) {
  const std::string page =
      html_of(reporting::advice_answer(advised({fix_with("good", "helps", 1.3)})));
  EXPECT_LT(page.find("Slowest stage"), page.find("x = 1"));
  EXPECT_LT(page.find("x = 1"), page.find("The funnel"));
  EXPECT_THAT(page, HasSubstr("The funnel"));
}

TEST(AdviceView, PutsTheFixesBeforeTheFindingsAndTheRecordedSteps) {
  Result result = advised({fix_with("good", "helps", 1.3)});
  result.points[0].analysis->script->findings = {{"slow", "It is slow."}};
  result.points[0].analysis->script->steps.emplace();
  const std::string text = printed(result);
  EXPECT_LT(text.find("x = 1"), text.find("It is slow."));
  EXPECT_LT(text.find("It is slow."), text.find("In a step"));
  EXPECT_THAT(text, HasSubstr("In a step"));
}

}  // namespace
}  // namespace funnel::test
