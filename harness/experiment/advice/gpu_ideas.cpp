#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "experiment/advice/ideas.hpp"
#include "planning/config/defaults.hpp"

namespace funnel::advise {

namespace {

bool offers(const Situation& situation, std::size_t stage, const char* parameter,
            const char* choice) {
  const std::vector<ParamSpec>& params = situation.descriptors[stage]->params;
  return std::ranges::count(std::ranges::find(params, parameter, &ParamSpec::name)->choices,
                            choice) > 0;
}

Idea pinned_memory(const Situation& situation) {
  constexpr const char* kId = "pinned_memory";
  const std::optional<std::size_t> index = stage_with(situation, "memory");
  if (!index || !offers(situation, *index, "memory", "pinned")) {
    return nothing_to_try(kId, "No stage copies to a GPU.");
  }
  const StageSpec& stage = situation.spec->stages[*index];
  Idea idea{.is_for_model = true};
  Change& change = idea.change.emplace();
  std::vector<std::string> flags;
  for (const auto& [key, wanted] : {std::pair{"memory", "pinned"}, {"overlap", "true"}}) {
    if (const auto now = stage.params.find(key);
        now != stage.params.end() && to_text(now->second) != wanted) {
      change.settings[stage.name + "." + key] = wanted;
      flags.push_back(fmt::format("--set {}.{}={}", stage.name, key, wanted));
    }
  }
  idea.fix = {
      kId, "Copy from pinned memory, while the model runs", "", join(flags, " "),
      R"(DataLoader(..., pin_memory=True), and batch.to("cuda", non_blocking=True) on a second stream)"};
  return flags.empty() ? nothing_to_try(kId, "The copies are pinned and overlapped already.")
                       : idea;
}

Idea lower_precision(const Situation& situation) {
  constexpr const char* kId = "lower_precision";
  const std::optional<std::size_t> index = stage_with(situation, "precision");
  const bool has_fp16 = index && offers(situation, *index, "precision", "fp16");
  if (!has_fp16 && !(index && offers(situation, *index, "precision", "bf16"))) {
    return nothing_to_try(kId, "No stage offers fp16 or bf16.");
  }
  const std::string& name = situation.spec->stages[*index].name;
  for (const StageCost& stage : situation.analysis->stages) {
    if (stage.record.name == name && stage.record.fact("precision").ends_with("16")) {
      return nothing_to_try(kId,
                            "The model runs in " + stage.record.fact("precision") + " already.");
    }
  }
  const std::string precision = has_fp16 ? "fp16" : "bf16";
  Idea idea{.is_for_model = true};
  idea.fix = {
      kId, "Run the model in " + precision, "numbers",
      fmt::format("--set {}.precision={}", name, precision),
      has_fp16
          ? R"(with torch.autocast("cuda", torch.float16): ...  # and a GradScaler in training)"
          : R"(with torch.autocast("cpu", torch.bfloat16): ...)"};
  idea.change.emplace().settings[name + ".precision"] = precision;
  return idea;
}

// Turns on the model's parameter that has the fix's id for a name.
Idea model_option(const Situation& situation, Fix fix) {
  const std::optional<std::size_t> index = stage_with(situation, fix.id);
  if (!index) {
    return nothing_to_try(fix.id, "It needs a whole model, as with --model torch:resnet50.");
  }
  const StageSpec& stage = situation.spec->stages[*index];
  if (!has_setting(stage, fix.id.c_str(), false)) {
    return nothing_to_try(fix.id, "It is on already.");
  }
  // Loading the model again, and compiling it, can take minutes.
  const Bottleneck& bottleneck = situation.analysis->bottleneck;
  if (bottleneck.stage != stage.name && std::ranges::count(bottleneck.tied_with, stage.name) == 0) {
    return nothing_to_try(fix.id, "The model is not the limit.");
  }
  const std::string key = stage.name + "." + fix.id;
  fix.config = "--set " + key + "=true";
  return {fix, Change{.settings = {{key, "true"}}}, true};
}

// The settings with which the decoder takes over a later stage's work. False if it cannot.
bool take_over(const StageSpec& stage, const std::string& decoder, Change& change) {
  change.settings[stage.name + ".enabled"] = "false";
  if (stage.stage != "augment") {
    return stage.has(FUNNEL_TRAIT_ONLY_COPIES) || has_setting(stage, "fit", "stretch") ||
           has_setting(stage, "layout", "chw");
  }
  for (const char* key : {"crop", "crop_min_area", "flip"}) {
    change.settings[decoder + "." + key] = to_text(stage.params.at(key));
  }
  return std::ranges::all_of(std::array{"rotate_degrees", "zoom", "jitter", "jitter_hue"},
                             [&stage](const char* key) { return has_setting(stage, key, 0.0); });
}

Idea gpu_decode(const Situation& situation) {
  constexpr const char* kId = "gpu_decode";
  constexpr const char* kCode =
      R"(torchvision.io.decode_jpeg(files, device="cuda")  # or DALI's fn.decoders.image(files, device="mixed"))";
  const std::vector<StageSpec>& stages = situation.spec->stages;
  const auto model = std::ranges::find_if(stages, [](const StageSpec& stage) {
    return stage.is_batch() && !stage.has(FUNNEL_TRAIT_ONLY_COPIES) &&
           !stage.has(FUNNEL_TRAIT_TAKES_RAGGED);
  });
  if (model == stages.end() || model->traits.resource != FUNNEL_RESOURCE_GPU ||
      model->has(FUNNEL_TRAIT_EMULATED)) {
    return nothing_to_try(kId, "It needs a built-in model on a real GPU.");
  }
  const auto decoder = std::ranges::find(stages.begin(), model, "decode", &StageSpec::stage);
  if (decoder == model) {
    return nothing_to_try(kId, std::string("There is no decode stage. In your own code: ") + kCode);
  }
  if (decoder->backend == kGpuDecoder) {
    return nothing_to_try(kId, "It is on already.");
  }
  // Cards without a hardware decoder leave a part of the work to these threads.
  const double threads = std::min(std::ceil(situation.usable_cores), 4.0);
  Change change{.settings = {{decoder->name + ".backend", kGpuDecoder},
                             {decoder->name + ".threads", fmt::format("{:.0f}", threads)}}};
  for (const StageSpec& stage : std::span(decoder + 1, model)) {
    if (!take_over(stage, decoder->name, change)) {
      return nothing_to_try(kId, "The GPU's decoder cannot do the work of " + stage.name + ".");
    }
  }
  std::vector<std::string> flags;
  flags.reserve(change.settings.size());
  for (const auto& [key, value] : change.settings) {
    flags.push_back(fmt::format("--set {}={}", key, value));
  }
  return {{kId, "Decode, crop and normalise on the GPU", "pixels", join(flags, " "), kCode,
           "That takes some of the GPU's time and memory from the model."},
          change};
}

// At a small batch it may gain nothing, and then the fix batch_size would never be added to it.
Idea at_larger_batch(Idea idea) {
  const std::string size = std::to_string(kBatchForGpuHuffman);
  idea.change.value().settings["batch_size"] = size;
  idea.fix.action += ", in batches of " + size;
  idea.fix.config += " --batch-size " + size;
  idea.fix.remark += " In training, the learning rate may have to change with the batch size.";
  return idea;
}

}  // namespace

std::vector<Idea> gpu_ideas(const Situation& situation) {
  std::vector<Idea> ideas{
      pinned_memory(situation), lower_precision(situation),
      model_option(situation, {.id = "channels_last",
                               .action = "Keep the model's tensors channels-last",
                               .code = "model.to(memory_format=torch.channels_last)  # and "
                                       "each batch too"}),
      model_option(situation, {.id = "compile",
                               .action = "Compile the model",
                               .code = "model = torch.compile(model)",
                               .remark = "The time to compile it is left out."}),
      gpu_decode(situation)};
  if (ideas.back().change && situation.spec->environment.batch_size <= kMostForCpuHuffman) {
    ideas.push_back(at_larger_batch(ideas.back()));
  }
  return ideas;
}

}  // namespace funnel::advise
