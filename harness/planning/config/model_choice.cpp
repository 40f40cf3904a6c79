#include "planning/config/model_choice.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace funnel {

namespace {

constexpr const char* kEmulated = "emulated_gpu";

bool has_mode(const Entry& entry) {
  return entry.stage == "conv" || entry.stage == "gemm" || entry.stage == "rnn";
}

bool is_model(const Entry& entry) {
  const auto role = entry.settings.find("role");
  return has_mode(entry) || entry.stage == kEmulated ||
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
  std::vector<Entry>& pipeline = config.pipeline;
  const auto place = std::ranges::find(pipeline, model.name, &Entry::name);
  if (place != pipeline.begin() && std::ranges::count(pipeline, "h2d", &Entry::stage) == 0) {
    pipeline.insert(place, {.stage = "h2d", .name = "h2d", .origin = network});
  }
}

void use_function(Config& config, const Setting& function) {
  Entry& model = sole_model(config, kPythonStage, function);
  forget(config, model, "function");
  model.settings["function"] = function;
  model.settings["role"] = {"model", true, function.place};
  model.origin = function;
  // A Python step copies its batch to the GPU itself.
  std::erase_if(config.pipeline, [&](const Entry& entry) {
    const bool copies = entry.stage == "h2d" || entry.stage == "d2h";
    if (copies) {
      stop_sweeping(config, entry);
    }
    return copies;
  });
}

void use_mode(Config& config, const Setting& mode) {
  if (std::ranges::none_of(config.pipeline, has_mode)) {
    mode.reject("the config has no conv, gemm or rnn stage to run that way.");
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
  if (overrides.model_rate) {
    use_model_rate(config, {*overrides.model_rate, true, "--model-rate"});
  }
  if (overrides.model) {
    (names_python(*overrides.model) ? use_function : use_network)(
        config, {*overrides.model, true, "--model"});
  }
  if (overrides.mode) {
    use_mode(config, {*overrides.mode, true, "--mode"});
  }
}

}  // namespace funnel
