#include "experiment/sweep/default_model.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/command.hpp"
#include "base/interpreter.hpp"
#include "base/subprocess.hpp"

namespace funnel {

namespace {

std::optional<std::string> why_no_gpu(const std::string& model_stage, Catalog& catalog) {
  for (const auto& [stage, backend] : gpu_backends_for(model_stage)) {
    if (std::ranges::count(catalog.stages(), stage) == 0 ||
        std::ranges::count(catalog.backend_names(stage), backend) == 0) {
      return std::string(stage).append(".").append(backend).append(".so is not installed");
    }
    if (std::optional<std::string> problem = catalog.backend(stage, backend).problem()) {
      return problem;
    }
  }
  return std::nullopt;
}

bool pytorch_sees_a_gpu(const std::optional<std::string>& typed) {
  constexpr double kMostSeconds = 60;
  const std::optional<std::string> python =
      find_interpreter(typed ? std::optional(interpreter_setting(*typed)) : std::nullopt, "/");
  return python &&
         run_until(
             wall_seconds() + kMostSeconds,
             python_command(*python, "import torch, torchvision\nassert torch.cuda.is_available()"))
                 .status == 0;
}

}  // namespace

ModelChoice choose_default_model(const Overrides& overrides, Inspector& inspector) {
  ModelChoice choice;
  const std::string stage = overrides.model ? stage_of_model(*overrides.model) : "conv";
  if (overrides.mode || stage == kOnnxStage) {
    ParamSpec mode = typed_spec("mode", FUNNEL_PARAM_STRING);
    mode.choices = {"inference"};
    if (stage != kOnnxStage) {
      mode.choices.insert(mode.choices.begin(), "training");
    }
    choice.model.mode = std::get<std::string>(
        Setting{overrides.mode.value_or("inference"), true, "--mode"}.as(mode));
  }
  if (overrides.model_rate) {
    return choice;
  }
  Config config;
  apply_overrides({.plugin_path = overrides.plugin_path}, config);
  Catalog catalog(plugin_folders(config.plugin_path, config.dir, this_program()), inspector);
  choice.model.is_whole =
      !overrides.model && !why_no_gpu(kTorchStage, catalog) && pytorch_sees_a_gpu(overrides.python);
  const std::optional<std::string> problem =
      choice.model.is_whole ? std::nullopt : why_no_gpu(stage, catalog);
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
