#include "planning/config/model_choice.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace funnel {

namespace {

constexpr const char* kEmulated = "emulated_gpu";

bool has_mode(const Entry& entry) {
  return entry.stage == "conv" || entry.stage == "gemm" || entry.stage == "rnn" ||
         entry.stage == kTorchStage;
}

bool is_model(const Entry& entry) {
  const auto role = entry.settings.find("role");
  return has_mode(entry) || entry.stage == kEmulated || entry.stage == kOnnxStage ||
         (entry.stage == kPythonStage && role != entry.settings.end() &&
          role->second.text == R"("model")");
}

void forget(Config& config, Entry& entry, const std::string& key) {
  entry.settings.erase(key);
  std::erase_if(config.sweep, [&](const Axis& axis) { return axis.key == entry.name + "." + key; });
}

void stop_sweeping(Config& config, const Entry& entry) {
  std::erase_if(config.sweep,
                [&](const Axis& axis) { return axis.key.starts_with(entry.name + "."); });
}

// Leaves one entry, of this stage, for the config's model, which may have had several layers.
Entry& sole_model(Config& config, const std::string& stage, const Setting& origin) {
  std::vector<Entry>& pipeline = config.pipeline;
  auto model = std::ranges::find(pipeline, "model", &Entry::name);
  if (model == pipeline.end()) {
    model = std::ranges::find_if(pipeline, is_model);
  }
  if (model == pipeline.end()) {
    model = pipeline.insert(model, Entry{.name = "model"});
  }
  if (model->stage != stage) {
    stop_sweeping(config, *model);
    *model = {.stage = stage, .name = model->name, .origin = origin};
  }
  forget(config, *model, "enabled");
  const std::string name = model->name;
  std::erase_if(pipeline, [&](const Entry& entry) {
    const bool other_layer = has_mode(entry) && entry.name != name;
    if (other_layer) {
      stop_sweeping(config, entry);
    }
    return other_layer;
  });
  return *std::ranges::find(pipeline, name, &Entry::name);
}

void use_model_rate(Config& config, const Setting& rate) {
  Entry& model = sole_model(config, kEmulated, rate);
  forget(config, model, "preset");
  forget(config, model, "images_per_second");
  model.settings["images_per_second"] = rate;
}

void add_copy(Config& config, const std::string& model, const Setting& origin) {
  std::vector<Entry>& pipeline = config.pipeline;
  const auto place = std::ranges::find(pipeline, model, &Entry::name);
  const auto puts_batch_on_gpu = [](const Entry& entry) {
    const auto backend = entry.settings.find("backend");
    return entry.stage == "h2d" || (backend != entry.settings.end() &&
                                    backend->second.text.find(kGpuDecoder) != std::string::npos);
  };
  if (place != pipeline.begin() && std::ranges::none_of(pipeline, puts_batch_on_gpu)) {
    pipeline.insert(place, {.stage = "h2d", .name = "h2d", .origin = origin});
  }
}

// A step in Python copies its batch to the GPU itself.
void remove_copies(Config& config) {
  std::erase_if(config.pipeline, [&](const Entry& entry) {
    const bool copies = entry.stage == "h2d" || entry.stage == "d2h";
    if (copies) {
      stop_sweeping(config, entry);
    }
    return copies;
  });
}

void use_network(Config& config, const Setting& network) {
  Entry& model = sole_model(config, "conv", network);
  for (const char* key :
       {"network", "filters", "kernel", "stride", "padding", "groups", "channels"}) {
    forget(config, model, key);
  }
  model.settings["network"] = network;
  // So that a wrong name is blamed on the flag.
  model.origin = network;
  if (model.settings.size() == 1) {
    model.settings["mode"] = {"training", true, network.place};
    model.settings["precision"] = {"auto", true, network.place};
  }
  add_copy(config, model.name, network);
}

void use_torch(Config& config, Setting network) {
  const auto old = std::ranges::find_if(config.pipeline, has_mode);
  std::optional<Setting> mode;
  if (old != config.pipeline.end() && old->settings.contains("mode")) {
    mode = old->settings.at("mode");
  }
  Entry& model = sole_model(config, kTorchStage, network);
  forget(config, model, "network");
  model.origin = network;
  network.text.erase(0, network.text.find(':') + 1);
  model.settings["network"] = network;
  if (mode) {
    model.settings["mode"] = *mode;
  }
  remove_copies(config);
}

void use_onnx(Config& config, const Setting& file) {
  Entry& model = sole_model(config, kOnnxStage, file);
  forget(config, model, "file");
  model.settings["file"] = file;
  model.origin = file;
  add_copy(config, model.name, file);
  // Its outputs arrive on the host.
  std::erase_if(config.pipeline, [](const Entry& entry) { return entry.stage == "d2h"; });
}

void use_function(Config& config, const Setting& function) {
  Entry& model = sole_model(config, kPythonStage, function);
  forget(config, model, "function");
  model.settings["function"] = function;
  model.settings["role"] = {"model", true, function.place};
  model.origin = function;
  remove_copies(config);
}

void use_mode(Config& config, const Setting& mode) {
  if (std::ranges::none_of(config.pipeline, has_mode)) {
    if (std::ranges::count(config.pipeline, kOnnxStage, &Entry::stage) == 0) {
      mode.reject("the config has no conv, gemm or rnn stage, or torch model, to run that way.");
    }
    if (mode.text != "inference") {
      mode.reject("an ONNX model runs only in inference.");
    }
  }
  for (Entry& entry : config.pipeline) {
    if (has_mode(entry)) {
      forget(config, entry, "mode");
      entry.settings["mode"] = mode;
    }
  }
}

}  // namespace

void apply_model_choice(const Overrides& overrides, Config& config) {
  if (overrides.model && overrides.model_rate) {
    reject("--model and --model-rate each choose the model. Give one of them.");
  }
  if (overrides.endpoint) {
    if (overrides.model || overrides.model_rate || overrides.mode) {
      reject(
          "with --endpoint the server is the model. Leave out --model, --model-rate and --mode.");
    }
    if (std::ranges::count(config.pipeline, kRequestStage, &Entry::stage) == 0) {
      remove_copies(config);
      sole_model(config, kRequestStage, {*overrides.endpoint, true, "--endpoint"});
    }
  }
  if (overrides.model_rate) {
    use_model_rate(config, {*overrides.model_rate, true, "--model-rate"});
  }
  if (overrides.model) {
    const Setting model{*overrides.model, true, "--model"};
    const std::string stage = stage_of_model(model.text);
    if (stage == kTorchStage) {
      use_torch(config, model);
    } else if (stage == kOnnxStage) {
      use_onnx(config, model);
    } else {
      (stage == kPythonStage ? use_function : use_network)(config, model);
    }
  }
  if (overrides.mode) {
    use_mode(config, {*overrides.mode, true, "--mode"});
  }
}

}  // namespace funnel
