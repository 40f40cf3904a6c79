#include <gmock/gmock.h>

#include <limits>
#include <thread>

#include "support/errors.hpp"
#include "support/stage_fixture.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"

namespace funnel::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

const Data kPixel = Data::image(1, 1, {1, 2, 3});

std::string odd_plugin(const std::string& flaw) {
  return FUNNEL_TEST_PLUGIN_DIR "/odd/" + flaw + ".c.so";
}

std::string failure_of(const std::string& how, ErrorKind kind = ErrorKind::failed,
                       const std::string& callback = "process") {
  return error_from(
      [&] {
        StageFixture("misbehave.test",
                     {.params = {{"how", how}, {"in", callback}}, .input = kPixel.format})
            .run(kPixel);
      },
      kind);
}

TEST(Library, ReadsFieldsPastAnOlderStructAsZero) {
  const std::string path = odd_plugin("older");
  const Library& library = load_library(path);
  EXPECT_EQ(library.descriptor.traits.gives_memory, 0);
  EXPECT_EQ(library.descriptor.params.at(0).flags, 0);
  EXPECT_EQ(library.plugin.describe_dataset, nullptr);
  EXPECT_NE(library.plugin.process, nullptr);
}

TEST(Library, ExplainsWhatIsWrongWithAPlugin) {
  for (const auto& [flaw, cause] : {std::pair{"newer", "built for plugin interface 2"},
                                    {"no_entry", "does not export funnel_plugin_entry"},
                                    {"misnamed", "must be named another.c.so"},
                                    {"bad_default", "the default of level must be a whole number"},
                                    {"reserved_key", "may not be named \"threads\""},
                                    {"missing_symbol", "undefined symbol: defined_nowhere"}}) {
    EXPECT_THAT(error_from([name = flaw] { load_library(odd_plugin(name)); }), HasSubstr(cause));
  }
}

TEST(Library, GivesTheReasonThatAPluginIsUnavailable) {
  EXPECT_EQ(describe_library(plugin_path("picky.gpu")).unavailable, "no NVIDIA driver");
  EXPECT_EQ(describe_library(plugin_path("picky.cpu")).unavailable, std::nullopt);
}

TEST(Source, CountsNamesFetchesAndSkips) {
  StageFixture numbers("numbers.c", {.params = {{"count", "50"}, {"skip_every", "7"}}});
  EXPECT_EQ(numbers.dataset().items, 50);
  EXPECT_EQ(numbers.stage().item_name(12), "number 12");
  const Outcome item = numbers.fetch(23);
  EXPECT_THAT(item.output.as<std::int64_t>(), ElementsAre(23, 23, 23, 23));
  EXPECT_EQ(item.output.format.strides[0], 8);
  EXPECT_EQ(item.label, 3);
  EXPECT_EQ(numbers.fetch(14).skipped, "unlucky");
}

TEST(Source, WithNoItemsIsBadInput) {
  EXPECT_EQ(error_from([] { StageFixture("numbers.c", {.params = {{"count", "0"}}}); }),
            "numbers: the dataset has no items");
}

TEST(Callbacks, AreToldTheParametersAndTheSetUp) {
  StageFixture reporter("reporter.test",
                        {.params = {{"level", "3"}, {"colour", "green"}, {"flag", "false"}},
                         .batch_size = 16,
                         .input = image_format(20, 30)});
  EXPECT_EQ(reporter.facts().at("params"), "0 3 0.500000 green - [1,2]");
  EXPECT_EQ(reporter.facts().at("setup"), "reporter batch 16 input 20 device 0");
  EXPECT_EQ(reporter.facts().at("unknown_extension"), "null");
  EXPECT_THAT(reporter.stage().notes().warnings,
              ElementsAre(Warning{"reporter_note", "mind the gap"}));
}

TEST(Callbacks, ReportCountersTimesAndLabels) {
  StageFixture reporter("reporter.test", {.params = {{"level", "1"}}});
  const Outcome outcome = reporter.run(kPixel, 77);
  EXPECT_EQ(outcome.counters.at("flops"), 120);
  EXPECT_EQ(outcome.part_seconds.at("first"), 0.25);
  EXPECT_EQ(reporter.worker().instance().reported().device_seconds, 2e-9);
  EXPECT_EQ(reporter.worker().instance().reported().cpu_seconds, 0.5);
  EXPECT_EQ(outcome.label, 42);
  EXPECT_THAT(outcome.output.bytes, Each(77));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(outcome.output.format.data) % 4096, 0);
}

TEST(Callbacks, CanShowProgress) {
  static ActivityBoard board;
  use_activity_board(board);
  const StageFixture reporter("reporter.test", {.params = {{"level", "1"}}});
  EXPECT_EQ(read_text(board.progress), "warming up");
}

TEST(Callbacks, FailuresNameTheStageAndTheCause) {
  EXPECT_EQ(failure_of("throw"), "misbehave: the widget broke");
  EXPECT_EQ(failure_of("throw", ErrorKind::failed, "open"), "misbehave: the widget broke");
  EXPECT_EQ(failure_of("throw", ErrorKind::failed, "create"), "misbehave: the widget broke");
  EXPECT_THAT(failure_of("throw_int"), HasSubstr("not a std::exception"));
  EXPECT_EQ(failure_of("out_of_memory", ErrorKind::out_of_memory), "misbehave: the card is full");
}

TEST(Callbacks, MisuseOfTheInterfaceFails) {
  EXPECT_THAT(failure_of("unknown_param"), HasSubstr("\"absent\", which has no value"));
  EXPECT_THAT(failure_of("wrong_type"), HasSubstr("\"how\" as the wrong type"));
  EXPECT_THAT(failure_of("wrong_shape"),
              HasSubstr("(uint8 1×7×3) as output, but declared an image (uint8 1×1×3)"));
  EXPECT_THAT(failure_of("no_output"), HasSubstr("gave nothing, but declared an image"));
  EXPECT_THAT(failure_of("negative_time"), HasSubstr("reported -1"));
}

TEST(Buffers, CanBeReachedFromAnotherProcess) {
  StageFixture copy("shared_copy.test", {.input = kPixel.format});
  EXPECT_THAT(copy.run(kPixel).output.bytes, ElementsAre(1, 2, 3));
}

TEST(Buffers, MoveIntoTheMemoryThatAStageSupplies) {
  StageFixture upload("upload.test", {.batch_size = 2, .input = kPixel.format});
  const Outcome outcome = upload.run({batch_of(kPixel.format, 2), {1, 2, 3, 4, 5, 6}});
  EXPECT_EQ(outcome.output.format.memory, FUNNEL_MEMORY_DEVICE);
  EXPECT_THAT(outcome.output.shape(), ElementsAre(2, 1, 1, 3));
  EXPECT_THAT(outcome.output.bytes, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Activity, NewProgressCountsAsASignOfLife) {
  const auto steps_during = [](const char* text) {
    static ActivityBoard board;
    use_activity_board(board);
    const std::uint32_t before = board.slots[0].calls;
    std::thread([text] { show_progress(text); }).join();
    return board.slots[0].calls - before;
  };
  EXPECT_EQ(steps_during("listing: 1 image"), 1);
  EXPECT_EQ(steps_during("listing: 1 image"), 0);
  EXPECT_EQ(steps_during("listing: 2 images"), 1);
}

TEST(Buffers, AreRefusedPastTheMemoryLimit) {
  limit_memory(2'000'000);
  funnel_buffer buffer = bytes_format(1'500'000);
  pack(buffer);
  Block first;
  Block second;
  first.hold(buffer, heap_memory());
  EXPECT_EQ(error_from([&] { second.hold(buffer, heap_memory()); }, ErrorKind::out_of_memory),
            "buffers need at least 3 MB, and 2 MB is available. Lower batch_size, threads or "
            "image_size.");
  first = Block();
  EXPECT_NO_THROW(second.hold(buffer, heap_memory()));
  limit_memory(std::numeric_limits<std::uint64_t>::max());
}

}  // namespace
}  // namespace funnel::test
