#include <filesystem>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "fuzz/targets.hpp"
#include "planning/plan/sweep.hpp"
#include "support/files.hpp"
#include "support/planning.hpp"

namespace funnel::fuzz {
namespace {

// Only plugins that do nothing with their parameters but check them.
struct HarmlessPlugins {
  HarmlessPlugins() {
    for (const std::filesystem::path plugin :
         {FUNNEL_PLUGIN_DIR "/emulated_gpu.sleep.so", FUNNEL_PLUGIN_DIR "/simulate.cpu.so",
          FUNNEL_TEST_PLUGIN_DIR "/numbers.c.so", FUNNEL_TEST_PLUGIN_DIR "/reporter.test.so",
          FUNNEL_TEST_PLUGIN_DIR "/upload.test.so"}) {
      std::filesystem::create_symlink(plugin, folder.path() / plugin.filename());
    }
  }
  test::TempDir folder;
};

const std::filesystem::path& plugin_folder() {
  static const HarmlessPlugins plugins;
  return plugins.folder.path();
}

Config config_from(std::string_view input) {
  if (!take_prefix(input, "--set ")) {
    return parse_config(std::string(input), "c.json", plugin_folder());
  }
  Config config =
      parse_config(R"({"pipeline": [{"stage": "simulate"}, {"stage": "reporter", "level": 1}]})",
                   "c.json", plugin_folder());
  apply_overrides({.set = split(input, '\n')}, config);
  return config;
}

std::optional<Plan> plan_unless_refused(std::string_view input) try {
  Config config = config_from(input);
  config.dataset_path.reset();  // which would lead out to the machine's own files
  if (combinations(sweep_axes(config, 4)).size() > 32) {
    return std::nullopt;  // more points only take longer
  }
  return test::plan_with(config, {plugin_folder()});
} catch (const Error& error) {
  require(error.kind() == ErrorKind::bad_input, "a refusal blames the config");
  return std::nullopt;
}

}  // namespace

bool try_config(std::string_view input) {
  const std::optional<Plan> plan = plan_unless_refused(input);
  if (plan) {
    const Plan again = test::plan_with(
        parse_config(plan->resolved_config, "c.json", plugin_folder()), {plugin_folder()});
    require(again.resolved_config == plan->resolved_config, "a resolved config resolves to itself");
  }
  return plan.has_value();
}

}  // namespace funnel::fuzz
