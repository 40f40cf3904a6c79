#include "commands/run/default_model.hpp"

#include <algorithm>

#include "base/subprocess.hpp"

namespace funnel {

namespace {

std::optional<std::string> why_no_gpu(const Overrides& overrides, Inspector& inspector) {
  Config config;
  apply_overrides({.plugin_path = overrides.plugin_path}, config);
  Catalog catalog(plugin_folders(config.plugin_path, config.dir, this_program()), inspector);
  for (const auto& [stage, backend] : kDefaultGpuBackends) {
    if (std::ranges::count(catalog.stages(), stage) == 0 ||
        std::ranges::count(catalog.backend_names(stage), backend) == 0) {
      return std::string(stage) + "." + backend + ".so is not installed";
    }
    if (std::optional<std::string> problem = catalog.backend(stage, backend).problem()) {
      return problem;
    }
  }
  return std::nullopt;
}

}  // namespace

ModelChoice choose_default_model(const Overrides& overrides, Inspector& inspector) {
  ModelChoice choice;
  if (overrides.mode) {
    ParamSpec mode = typed_spec("mode", FUNNEL_PARAM_STRING);
    mode.choices = {"training", "inference"};
    choice.model.mode = std::get<std::string>(Setting{*overrides.mode, true, "--mode"}.as(mode));
  }
  if (overrides.model_rate) {
    return choice;
  }
  const std::optional<std::string> problem = why_no_gpu(overrides, inspector);
  if (!problem) {
    choice.model.place = ModelPlace::gpu;
  } else if (overrides.model) {
    choice.model.place = ModelPlace::cpu;
  } else {
    choice.note = {kModelEmulated, "The GPU is emulated: " + *problem + "."};
  }
  return choice;
}

}  // namespace funnel
