#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/url.hpp"
#include "core/spec/format.hpp"
#include "core/spec/lanes.hpp"
#include "experiment/advice/ideas.hpp"
#include "experiment/advice/samples.hpp"

namespace funnel::advise {

namespace {

// Why the dataset cannot be replaced by a prepared copy, or nothing.
std::string why_not_prepared(const Situation& situation) {
  std::error_code ignored;
  if (!situation.dataset.path || !situation.dataset.info) {
    return "No stage reads a dataset that Funnel gives it.";
  }
  return !situation.source->format.empty() ||
                 std::filesystem::is_directory(*situation.dataset.path, ignored)
             ? ""
             : "funnel prepare takes only what disk_read does.";
}

// Whether a random crop is taken from the whole image, as far as parameters and parts show.
bool crops_at_full_size(const Situation& situation) {
  const std::optional<std::size_t> stage = stage_with(situation, "crop_min_area");
  if (stage && has_setting(situation.spec->stages[*stage], "crop", true)) {
    return !is_fixed(situation.spec->stages[*stage].input);
  }
  return std::ranges::any_of(situation.analysis->stages, [](const StageCost& cost) {
    return std::ranges::any_of(cost.part_seconds, [](const auto& part) {
      return part.first.find("ResizedCrop") != std::string::npos;
    });
  });
}

Idea pre_resize(const Situation& situation) {
  constexpr const char* kId = "pre_resize";
  const std::vector<std::int64_t>& shape = situation.analysis->sample_shape;
  if (const std::string reason = why_not_prepared(situation); !reason.empty()) {
    return nothing_to_try(kId, reason);
  }
  if (shape.size() < 2) {
    return nothing_to_try(kId, "The loader does not give images of one size.");
  }
  // 256 for 224 is the custom. A random resized crop keeps about 73% of a side on average.
  const double crop_margin = crops_at_full_size(situation) ? 1.375 : 256.0 / 224;
  const auto needed = static_cast<double>(std::ranges::max(shape));
  const int side = 8 * static_cast<int>(std::ceil((needed * crop_margin / 8) - 1e-9));
  const DatasetInfo& info = *situation.dataset.info;
  // The total counts a repeated file once, so it can hide large ones.
  const bool has_large_files = 2 * info.total_bytes >= 3 * info.items * info.median_bytes ||
                               (info.profile && info.profile->bytes.max > 10 * info.median_bytes);
  if (const auto shorter = std::min(info.median_width, info.median_height);
      shorter > 0 && shorter < 1.1 * side && !has_large_files) {
    return nothing_to_try(
        kId, fmt::format("The median image is no larger than the {} pixels needed.", side));
  }
  const DataChange data{.shorter_side = side};
  const PrepareSource& source = *situation.source;
  Idea idea;
  idea.fix = {kId,
              fmt::format("Resize the dataset once, to a shorter side of {}", side),
              "pixels",
              "--data " + shell_word(prepared_name(source, data)),
              prepare_command_text(source, data),
              fmt::format("That leaves room for random crops to {:.0f}. It does not suit crops at "
                          "the original scale, or boxes in pixels other than COCO's and VOC's.{}",
                          needed,
                          situation.dataset.synthetic
                              ? " These photos are synthetic: give your own with --data."
                              : "")};
  idea.change.emplace().data = data;
  return idea;
}

Idea baseline_jpeg(const Situation& situation) {
  constexpr const char* kId = "baseline_jpeg";
  if (const std::string reason = why_not_prepared(situation); !reason.empty()) {
    return nothing_to_try(kId, reason);
  }
  const std::optional<DatasetProfile>& profile = situation.dataset.info->profile;
  if (!profile || profile->sample.progressive_share() < kNotableProgressiveShare) {
    return nothing_to_try(kId, profile
                                   ? "Few or none of the sampled images are progressive JPEGs."
                                   : "The source does not tell whether its JPEGs are progressive.");
  }
  const DataChange data{.baseline = true};
  Idea idea;
  idea.fix = {kId,
              "Convert the progressive JPEGs to baseline, once",
              "",
              "--data " + shell_word(prepared_name(*situation.source, data)),
              prepare_command_text(*situation.source, data),
              "Every pixel stays the same."};
  idea.change.emplace().data = data;
  return idea;
}

Idea scaled_decode(const Situation& situation) {
  constexpr const char* kId = "scaled_decode";
  const std::optional<std::size_t> index = stage_with(situation, "scaled");
  if (!index) {
    return nothing_to_try(
        kId,
        "No stage has a parameter \"scaled\". In your own code, Pillow's Image.draft does it.");
  }
  const StageSpec& stage = situation.spec->stages[*index];
  if (!has_setting(stage, "scaled", false)) {
    return nothing_to_try(kId, "It is on already.");
  }
  Idea idea;
  idea.fix = {
      kId,
      "Decode JPEGs at a reduced scale",
      "pixels",
      fmt::format("--set {}.scaled=true", stage.name),
      fmt::format(R"(image = Image.open(path); image.draft("RGB", ({0}, {0})))",
                  situation.spec->environment.image_size),
      crops_at_full_size(situation) ? "Random crops then have fewer pixels to draw on." : ""};
  idea.change.emplace().settings[stage.name + ".scaled"] = "true";
  return idea;
}

Idea resize_first(const Situation& situation) {
  constexpr const char* kId = "resize_first";
  const std::vector<StageSpec>& stages = situation.spec->stages;
  const auto takes_full_size = [](const StageSpec& stage) {
    return !stage.is_batch() && stage.input.kind == FUNNEL_KIND_IMAGE && !is_fixed(stage.input) &&
           !stage.has(FUNNEL_TRAIT_IGNORES_DATA);
  };
  const auto shrinks = [&](const StageSpec& stage) {
    return takes_full_size(stage) && stage.output.kind == FUNNEL_KIND_IMAGE &&
           is_fixed(stage.output);
  };
  const auto first = std::ranges::find_if(stages, takes_full_size);
  if (first == stages.end() || shrinks(*first)) {
    return nothing_to_try(
        kId, "No stage of the pipeline works on full-size images before they are resized.");
  }
  const auto resizer = std::find_if(first, stages.end(), shrinks);
  const bool added = resizer == stages.end();
  if (added && situation.analysis->sample_shape.empty()) {
    return nothing_to_try(kId, "The pipeline does not resize its images.");
  }
  Idea idea;
  Change& change = idea.change.emplace();
  change.moved = added ? "resize" : resizer->name;
  change.before = first->name;
  idea.fix = {kId, fmt::format("Resize before {}", first->name), "pixels",
              fmt::format("{} {} in front of {}", added ? "add the stage" : "move", change.moved,
                          first->name),
              "Compose([Resize(size), ColorJitter(...), ...])  # or RandomResizedCrop first"};
  return idea;
}

Idea pack_shards(const Situation& situation) {
  constexpr const char* kId = "pack_shards";
  if (const std::string reason = why_not_prepared(situation); !reason.empty()) {
    return nothing_to_try(kId, reason);
  }
  if (stage_with(situation, "cache") != std::size_t{0}) {
    return nothing_to_try(
        kId, situation.spec->stages.front().name + " is not known to read tar shards.");
  }
  if (situation.source->format == "tar" || situation.source->format == "lmdb") {
    return nothing_to_try(kId, "The dataset is packed already.");
  }
  const DataChange data{.packed = true};
  const PrepareSource& source = *situation.source;
  Idea idea;
  idea.fix = {kId,
              "Pack the files into tar shards",
              "",
              "--data " + shell_word(prepared_name(source, data)),
              prepare_command_text(source, data) + "  # then read them with webdataset",
              source.format == "list"
                  ? ""
                  : "Labels are the top-level folders, so pack each split by itself."};
  idea.change.emplace().data = data;
  return idea;
}

}  // namespace

std::vector<Idea> data_ideas(const Situation& situation) {
  std::vector<Idea> ideas{pre_resize(situation), baseline_jpeg(situation), scaled_decode(situation),
                          resize_first(situation), pack_shards(situation)};
  const StageSpec& source = situation.spec->stages.front();
  const bool is_remote = is_url(situation.spec->environment.dataset_path);
  for (Idea& idea : ideas) {
    if (situation.analysis->item() != "image" && !has_images(*situation.spec)) {
      idea = nothing_to_try(idea.fix.id, "The pipeline has no images.");
    } else if (is_remote && idea.change && idea.change->data.is_set()) {
      idea = nothing_to_try(idea.fix.id, "funnel prepare needs a local copy of the dataset.");
    }
  }
  if (source.traits.resource == FUNNEL_RESOURCE_NETWORK) {
    ideas.push_back({{"local_copy", "Copy the dataset to this machine first", "", "--data COPY",
                      "Download it to a local disk before the job, as with aws s3 sync",
                      "That is emulated from memory, so a disk may give less."},
                     Change{.replayed = source.name}});
  }
  return ideas;
}

}  // namespace funnel::advise
