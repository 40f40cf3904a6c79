#include "planning/config/config.hpp"

#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "planning/config/defaults.hpp"
#include "support/errors.hpp"

namespace funnel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Config parsed(const std::string& text) { return parse_config(text, "c.json", "/configs"); }

std::string mistake_in(const std::string& text) {
  return error_from([&] { parsed(text); });
}

std::vector<std::string> values_of(const Config& config, const std::string& key) {
  std::vector<std::string> values;
  for (const Axis& axis : config.sweep) {
    if (axis.key == key) {
      std::ranges::transform(axis.values, std::back_inserter(values), &Setting::text);
    }
  }
  return values;
}

TEST(Config, AcceptsABomCrlfCommentsAndTrailingCommas) {
  const Config config = parsed(
      "\xef\xbb\xbf// a \"quote\r\n{/* ] */ \"name\": \"a//b, ] /* \\\" */\",\r\n"
      "\"pipeline\": [{\"stage\": \"x\",}, // last\r\n],\r\n}\r\n");
  EXPECT_EQ(config.name, "a//b, ] /* \" */");
  EXPECT_EQ(config.pipeline.at(0).stage, "x");
}

TEST(TextDecoder, APieceMayEndInsideALetter) {
  using namespace std::string_literals;
  for (const std::string& bytes :
       {"\xef\xbb\xbfoléé"s, "\xfe\xff\0o\0l\0\xe9\0\xe9"s, "ol\xe9\xe9"s}) {
    for (std::size_t cut = 3; cut <= bytes.size(); ++cut) {
      TextDecoder decoder;
      const std::string start = decoder.decode(bytes.substr(0, cut), false);
      EXPECT_EQ(start + decoder.decode(bytes.substr(cut), true), "oléé") << cut;
    }
  }
}

TEST(Config, AcceptsUtf16AndWindows1252) {
  const std::string latin = "{\"name\": \"caf\xe9\", \"pipeline\": {\"stage\": \"x\"}}";
  std::string utf16 = "\xff\xfe";
  for (const char letter : latin) {
    utf16 += {letter, '\0'};
  }
  EXPECT_EQ(parsed(latin).name, "café");
  EXPECT_EQ(parsed(utf16).name, "café");
}

TEST(Config, AcceptsOneValueForAListAndNullForADefault) {
  const Config config = parsed(R"({"pipeline": {"stage": "x", "threads": null},
      "sweep": {"threads": 3}, "plugin_path": "lib", "dataset": null})");
  EXPECT_THAT(values_of(config, "threads"), ElementsAre("3"));
  EXPECT_EQ(config.plugin_path.size(), 1);
  EXPECT_TRUE(config.pipeline.at(0).settings.empty());
  EXPECT_FALSE(config.dataset_path);
}

TEST(Config, GivesThePlaceTheCauseAndASuggestion) {
  EXPECT_THAT(
      mistake_in("{\n  /* é */ \"pipline\": []}"),
      HasSubstr("c.json:2:11: pipline: unknown key \"pipline\". Did you mean \"pipeline\"?"));
  EXPECT_EQ(
      mistake_in("{\"pipeline\": [{\"stage\": \"x\"}],\n\"measure\": {\"max_seconds\": \"0,5\"}}"),
      "c.json:2:13: measure.max_seconds: max_seconds must be a number from 0.001 to 86400, "
      "not \"0,5\". Write a number as 1500 or 0.5, and a sweep's values as [1, 2].");
  EXPECT_THAT(mistake_in("{\"pipeline\": [\n{\"stage\": \"x\"},\n {\"stage\": \"x\"}]}"),
              HasSubstr("c.json:3:2: pipeline[1]: two stages are named \"x\""));
}

TEST(Config, PlacesEachElementOfAList) {
  const Config config =
      parsed("{\"pipeline\": {\"stage\": \"x\"},\n\"sweep\": {\"threads\": [10,2, 3]}}");
  EXPECT_EQ(config.sweep.at(0).values.at(1).place, "c.json:2:26: sweep.threads[1]");
  EXPECT_EQ(config.sweep.at(0).values.at(2).place, "c.json:2:29: sweep.threads[2]");
}

TEST(Config, NamesEachKindOfMistake) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {"{\n\"a\": 1 \"b\": 2}", "c.json:2:10: not valid JSON"},
           {"{\"pipeline\": [,]}", "not valid JSON"},
           {"{\"a\": 1e999}", "not valid JSON"},
           {"{“a”: 1}", "c.json:1:2: not valid JSON: this is a curly quote"},
           {"{'a': 1}", "double quotes"},
           {R"({"a": [1; 2]})", "c.json:1:9: not valid JSON: this is a semicolon"},
           {"{};", "semicolon"},
           {"# mine\n{}", "starts with //"},
           {R"({"a": True})", "in lower case"},
           {R"({"a": "C:\data"})", "Write paths with /"},
           {R"({"pipeline": {"stage": "x"}, "measure": {"max_seconds": "1.500"}})", "thousands"},
           {"{} /* open", "c.json:1:4: this comment is never closed"},
           {std::string("\xff\xd8\0\0", 4), "not a text file"},
           {std::string(100, '['), "nested more than 64 deep"},
           {"[]", "expected an object"},
           {"{}", "needs a \"pipeline\""},
           {R"({"benchmarks": []})", "is a result, not a config"},
           {R"({"name": "a", "name": "b"})", "c.json:1:15: the key \"name\" appears twice"},
           {R"({"pipeline": []})", "from 1 to 100 stages"},
           {R"({"pipeline": ["decode"]})", "pipeline[0]: expected an object"},
           {R"({"pipeline": [{"stgae": "x"}]})", "Did you mean \"stage\"?"},
           {R"({"pipeline": [{"stage": "x", "name": "Big"}]})", "a lower-case letter"},
           {R"({"pipeline": [{"stage": "x", "name": "collate"}]})", "Funnel's own step"},
           {R"({"pipeline": {"stage": "x"}, "sweep": {"threads": []}})", "the list is empty"},
           {R"({"pipeline": {"stage": "x"}, "dataset": {}})", "either \"path\" or \"synthetic\""},
           {R"({"pipeline": {"stage": "x"}, "dataset": {"synthetic": {"count": 1.5}}})",
            "count must be a whole number"}}) {
    EXPECT_THAT(mistake_in(text), HasSubstr(cause)) << text;
  }
}

TEST(DefaultConfig, SweepsThreadsUpToTheUsableCores) {
  const auto threads_for = [](double cores) {
    return join(values_of(parsed(default_config_text(std::nullopt, cores)), "threads"), " ");
  };
  EXPECT_EQ(threads_for(0.5), "1");
  EXPECT_EQ(threads_for(2), "1 2");
  EXPECT_EQ(threads_for(48), "1 12 24 48");
}

TEST(Overrides, ReplaceTheConfigsValuesAndAddUp) {
  Config config = parsed(default_config_text("photos", 2));
  apply_overrides({.batch_size = {"8,16", "32"}, .set = {"net.layers=[1,2],[3]"}}, config);
  EXPECT_THAT(values_of(config, "batch_size"), ElementsAre("8", "16", "32"));
  EXPECT_THAT(values_of(config, "image_size"), ElementsAre("224"));
  EXPECT_THAT(values_of(config, "net.layers"), ElementsAre("[1,2]", "[3]"));
}

TEST(Overrides, ModelRateReplacesOrAddsTheModel) {
  for (const char* model :
       {"", R"(, {"stage": "emulated_gpu", "name": "model", "preset": "h100", "enabled": false})",
        R"(, {"stage": "conv", "name": "model", "network": "big"})"}) {
    Config config = parsed(std::string(R"({"pipeline": [{"stage": "x"})") + model + "]}");
    apply_overrides({.model_rate = "500"}, config);
    ASSERT_EQ(config.pipeline.size(), 2);
    EXPECT_EQ(config.pipeline[1].stage, "emulated_gpu");
    EXPECT_EQ(config.pipeline[1].settings.size(), 1);
    EXPECT_EQ(config.pipeline[1].settings.at("images_per_second").text, "500");
  }
}

TEST(Suggestions, AreCloseOrAbsent) {
  const std::vector<std::string> known{"disk_read", "decode", "resize"};
  EXPECT_EQ(did_you_mean("rseize", known), " Did you mean \"resize\"?");
  EXPECT_EQ(did_you_mean("DECODE", known), " Did you mean \"decode\"?");
  EXPECT_EQ(did_you_mean("read", known), " Did you mean \"disk_read\"?");
  EXPECT_EQ(did_you_mean("teleport", known), "");
}

}  // namespace
}  // namespace funnel::test
