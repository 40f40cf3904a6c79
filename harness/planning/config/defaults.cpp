#include "planning/config/defaults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "planning/config/endpoint.hpp"
#include "planning/config/model_choice.hpp"

namespace funnel {

namespace {

constexpr const char* kDefaultConfig = R"(// Run with: funnel run THIS_FILE
// "funnel stages NAME" lists a stage's parameters. Paths are relative to this file.
{{
  "name": "default",

  // A folder of images, as {{"path": "photos"}}, or synthetic photos.
  "dataset": {dataset},

  "pipeline": [
{loader}{model}  ],

  // Every combination is measured. "NAME.KEY" sweeps a stage's parameter, as in
  // "decode.backend": ["opencv", "turbojpeg"].
  "sweep": {{
    "batch_size": [{batch_sizes}],
    "threads": [{threads}],
    "image_size": [224]
  }},

  // A point takes 3 s, or longer if it needs that to reach ±5%. "max_seconds" fixes its time.
  "measure": {{"timeout_seconds": 120}}
}}
)";

constexpr const char* kDiskRead =
    R"(    // "auto" reads from the page cache if the dataset fits in memory, as later epochs would.
    {"stage": "disk_read", "cache": "auto"},
)";

constexpr const char* kLoader =
    R"({}    // "scaled": true decodes a JPEG at the smallest scale that covers image_size.
    {{"stage": "decode", "scaled": false}},
    {{"stage": "resize"}},
{}    {{"stage": "normalize"}},
)";

constexpr const char* kPythonLoader =
    R"(    // It is given the dataset's folder, and image_size if it has a parameter of that name.
    {{"stage": "python", "name": "loader", "role": "dataset", "function": {}}},
)";

constexpr const char* kAugment =
    R"(    // A random resized crop and a flip. Leave it out for inference.
    {"stage": "augment"},
)";

constexpr const char* kEmulatedModel =
    R"(    // Sleeps as an A100 training ResNet-50 would. For your model, add "images_per_second".
    {"stage": "emulated_gpu", "name": "model"}
)";

constexpr const char* kRealModel = R"(    {{"stage": "h2d", "memory": "pinned"}},
    // Convolutions only, so an upper bound on the model's speed. "auto" is fp16 on tensor cores.
    {{"stage": "conv", "name": "model", "network": "resnet50", "mode": "{}", "precision": "auto"}}
)";

constexpr const char* kWholeModel =
    R"(    // Any model of torchvision's or timm's, with random weights. It needs PyTorch.
    {{"stage": "torch", "name": "model", "network": "resnet50", "mode": "{}"}}
)";

// Commas inside brackets or quotes belong to a JSON value.
std::vector<std::string> split_values(const std::string& text) {
  std::vector<std::string> values(1);
  int depth = 0;
  bool in_string = false;
  for (const char letter : text) {
    in_string = in_string != (letter == '"');
    if (!in_string) {
      depth += static_cast<int>(letter == '[' || letter == '{') -
               static_cast<int>(letter == ']' || letter == '}');
    }
    if (letter == ',' && depth == 0 && !in_string) {
      values.emplace_back();
    } else {
      values.back() += letter;
    }
  }
  return values;
}

// The first mention of a key on the command line replaces the config's values; later ones add.
void sweep_over(Config& config, const std::string& key, const std::string& typed,
                const std::string& place) {
  auto axis = std::ranges::find(config.sweep, key, &Axis::key);
  if (axis == config.sweep.end()) {
    axis = config.sweep.insert(axis, Axis{.key = key});
  } else if (!axis->values.front().from_command_line) {
    axis->values.clear();
  }
  axis->place = place;
  for (const std::string& value : split_values(typed)) {
    // JSON cannot hold other bytes than UTF-8, and a result knows a point by its values.
    const auto is_stored_alike = [&value, stored = dump(value)](const Setting& other) {
      return other.text != value && dump(other.text) == stored;
    };
    if (dump(value).find("\uFFFD") != std::string::npos &&
        std::ranges::any_of(axis->values, is_stored_alike)) {
      reject(place +
             ": two values differ only in bytes that are not UTF-8, so a result could not "
             "tell their points apart.");
    }
    axis->values.push_back({value, true, place});
  }
}

void use_interpreter(Config& config, const std::string& typed) {
  const Setting interpreter{interpreter_setting(typed), true, "--python"};
  const auto needs_python = [](const Entry& entry) {
    return entry.stage == kPythonStage || entry.stage == kTorchStage || entry.stage == kOnnxStage;
  };
  if (std::ranges::none_of(config.pipeline, needs_python)) {
    interpreter.reject("the pipeline has no python stage, and no torch or onnx model.");
  }
  for (Entry& entry : config.pipeline) {
    if (needs_python(entry)) {
      entry.settings["interpreter"] = interpreter;
      std::erase_if(config.sweep,
                    [&](const Axis& axis) { return axis.key == entry.name + ".interpreter"; });
    }
  }
}

}  // namespace

std::string interpreter_setting(const std::string& typed) {
  const bool is_path = typed.find('/') != std::string::npos || std::filesystem::is_directory(typed);
  return is_path ? absolute_from(std::filesystem::current_path(), typed).string() : typed;
}

std::string stage_of_model(const std::string& typed) {
  if (typed.starts_with("torch:")) {
    return kTorchStage;
  }
  if (lower_case(typed).ends_with(".onnx")) {
    return kOnnxStage;
  }
  return names_python(typed) ? kPythonStage : "conv";
}

std::vector<std::pair<std::string, std::string>> gpu_backends_for(const std::string& stage) {
  if (stage == kTorchStage || stage == kOnnxStage) {
    return {{stage, "cuda"}};
  }
  return {{"h2d", "cuda"}, {"conv", "cudnn"}};
}

bool names_python(const std::string& typed) {
  return typed.find(".py:") != std::string::npos || typed.ends_with(".py");
}

std::string default_config_text(const std::optional<std::string>& dataset, double usable_cores,
                                const DefaultModel& model, const std::optional<std::string>& loader,
                                const std::string& source) {
  const int cores = static_cast<int>(std::ceil(usable_cores));
  std::vector<std::string> threads;
  for (const int count : std::set{1, std::max(1, cores / 4), std::max(1, cores / 2), cores}) {
    threads.push_back(std::to_string(count));
  }
  const SyntheticSpec photos;
  return fmt::format(
      fmt::runtime(kDefaultConfig), fmt::arg("threads", join(threads, ", ")),
      fmt::arg("loader",
               loader ? fmt::format(fmt::runtime(kPythonLoader), dump(*loader))
                      : fmt::format(fmt::runtime(kLoader),
                                    source == "disk_read"
                                        ? kDiskRead
                                        : fmt::format("    {{\"stage\": {}}},\n", dump(source)),
                                    model.mode == "training" ? kAugment : "")),
      fmt::arg("model", model.place == ModelPlace::emulated
                            ? kEmulatedModel
                            : fmt::format(fmt::runtime(model.is_whole ? kWholeModel : kRealModel),
                                          model.mode)),
      // A CPU takes minutes over a GPU's batches.
      fmt::arg("batch_sizes", model.place == ModelPlace::cpu ? "8" : "64, 256"),
      fmt::arg("dataset",
               dataset
                   ? fmt::format(R"({{"path": {}}})", dump(*dataset))
                   : fmt::format(R"({{"synthetic": {{"count": {}, "width": {}, "height": {}}}}})",
                                 photos.count, photos.width, photos.height)));
}

void apply_overrides(const Overrides& overrides, Config& config) {
  if (overrides.data) {
    config.dataset_path = Setting{*overrides.data, true, "--data"};
    config.synthetic.reset();
  }
  apply_model_choice(overrides, config);
  apply_endpoint(overrides, config);
  if (overrides.python) {
    use_interpreter(config, *overrides.python);
  }
  if (overrides.max_seconds) {
    fix_time({*overrides.max_seconds, true, "--max-seconds"}, config.measure);
  }
  for (const auto& [key, flag, lists] :
       {std::tuple{"batch_size", "--batch-size", &overrides.batch_size},
        std::tuple{"threads", "--threads", &overrides.threads},
        std::tuple{"image_size", "--image-size", &overrides.image_size}}) {
    for (const std::string& typed : *lists) {
      sweep_over(config, key, typed, flag);
    }
  }
  for (const std::string& assignment : overrides.set) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      reject(fmt::format("--set {}: expected NAME.KEY=V1,V2, as in decode.scaled=false,true.",
                         assignment));
    }
    const std::string key = assignment.substr(0, equals);
    sweep_over(config, key, assignment.substr(equals + 1), "--set " + key);
  }
  auto front = config.plugin_path.begin();
  for (const std::string& folder : overrides.plugin_path) {
    front = std::next(config.plugin_path.insert(front, {folder, true, "--plugin-path"}));
  }
}

}  // namespace funnel
