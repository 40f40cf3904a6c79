// The built-in config, and what the command line may change in any config. Only this,
// model_choice and endpoint name stages.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "planning/config/config.hpp"

namespace funnel {

enum class ModelPlace : std::uint8_t { emulated, gpu, cpu };

struct DefaultModel {
  ModelPlace place = ModelPlace::emulated;
  std::string mode = "training";
  // All of ResNet-50 in PyTorch, and not only its convolutions.
  bool is_whole = false;
};

inline constexpr const char* kPythonStage = "python";
inline constexpr const char* kTorchStage = "torch";
inline constexpr const char* kOnnxStage = "onnx";
inline constexpr const char* kRequestStage = "request";
inline constexpr const char* kGpuDecoder = "nvjpeg";

// The stage that --model names: torch, onnx, python or conv.
std::string stage_of_model(const std::string& typed);
// The stages, with their back ends, that a model of this stage needs for a GPU.
std::vector<std::pair<std::string, std::string>> gpu_backends_for(const std::string& stage);

// What a stage is given for --python. It would take a relative path from the config's folder.
std::string interpreter_setting(const std::string& typed);

// Whether a word on the command line is meant as FILE.py:NAME.
bool names_python(const std::string& typed);

// Commented, to be edited. Without a dataset it uses synthetic photos. A loader, as FILE.py:NAME,
// takes the place of the sample stages.
std::string default_config_text(const std::optional<std::string>& dataset, double usable_cores,
                                const DefaultModel& model = {},
                                const std::optional<std::string>& loader = {},
                                const std::string& source = "disk_read");

// As typed.
struct Overrides {
  std::optional<std::string> data;
  std::optional<std::string> model;
  std::optional<std::string> model_rate;
  std::optional<std::string> mode;
  std::optional<std::string> python;
  std::optional<std::string> max_seconds;
  std::vector<std::string> batch_size;
  std::vector<std::string> threads;
  std::vector<std::string> image_size;
  std::vector<std::string> set;
  std::vector<std::string> plugin_path;
  std::optional<std::string> endpoint;
  std::optional<std::string> request;
  std::vector<std::string> headers;
};

void apply_overrides(const Overrides& overrides, Config& config);

}  // namespace funnel
