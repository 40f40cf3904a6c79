#include "experiment/advice/machine_size.hpp"

#include <algorithm>

#include "base/subprocess.hpp"
#include "planning/config/defaults.hpp"

namespace funnel::advise {

namespace {

// Memory was measured for the whole first group of trials, so divide it by workers.
double baseline_process_bytes(const TrialRunner& runner) {
  return runner.baseline_runs().empty()
             ? 0
             : static_cast<double>(runner.baseline_runs().front().helper_process_bytes) *
                   runner.first_baseline_share();
}

std::vector<std::string> users_stages(const PointSpec& spec) {
  const std::filesystem::path built_in = built_in_plugin_folder(this_program());
  std::vector<std::string> names;
  for (const StageSpec& stage : spec.stages) {
    std::error_code ignored;
    // A stage that ignores its data stands in for one of the user's.
    if (!stage.is_batch() &&
        (stage.stage == kPythonStage || stage.has(FUNNEL_TRAIT_IGNORES_DATA) ||
         !equivalent(std::filesystem::path(stage.library).parent_path(), built_in, ignored))) {
      names.push_back(stage.name);
    }
  }
  return names;
}

std::string caveat_of(const Loader& loader) {
  if (loader.users_stages.empty()) {
    return "This sizing is for Funnel's built-in C++ stages. A PyTorch DataLoader with the usual "
           "training transforms is slower, by about 1.3 times on ImageNet photos. To size your own "
           "loader, run funnel advise FILE.py:NAME.";
  }
  return loader.analysis->loader_is_partial()
             ? "This sizing leaves out the work that was not run, so your loader may need more."
             : "";
}

Loader with_fixes(Loader loader, const Outcome& fixed, TrialRunner& runner) {
  // A lock stays as it is unless the work changes.
  loader.crowded = fixed.steps.front().changes.empty() ? loader.crowded : nullptr;
  if (!fixed.change.replayed.empty()) {
    loader.item_bytes = total_in(loader.analysis->stages.front().counters, FUNNEL_COUNTER_BYTES);
    loader.advised_workers = 0;
  }
  loader.spec = &fixed.spec;
  loader.analysis = &fixed.analysis;
  if (fixed.change.data.is_set()) {
    loader.dataset_bytes = runner.samples().get(fixed.change.data).whole_bytes;
    const DatasetInfo sample = fixed.measurement->dataset.value_or(DatasetInfo{});
    loader.image_bytes = 3.0 * sample.median_width * sample.median_height;
  }
  return loader;
}

}  // namespace

void add_sizing(Result& result, TrialRunner& runner, const SizingTrials& trials,
                const Layout& layout) {
  Advice& advice = *result.advice;
  Sizing& sizing = advice.sizing;
  const Analysis& now = *result.points[advice.point].analysis;
  const DatasetInfo info = result.dataset.info.value_or(DatasetInfo{});
  const auto epoch = [&info](double rate) {
    return info.items > 0 ? std::optional(static_cast<double>(info.items) / rate) : std::nullopt;
  };
  sizing.epoch_seconds = epoch(now.measured.items_per_second);
  const Limit* gpu = gpu_limit_of(now);
  if (gpu == nullptr) {
    return;
  }
  if (now.model_is_partial() && !trials.sizes_partial_model) {
    sizing.caveat =
        "No machine is sized, since only a part of the model ran: the whole is slower, and needs "
        "fewer cores. Give --model torch:resnet50, or your model's --model-rate. --size-anyway "
        "sizes for this upper bound.";
    return;
  }
  sizing.gpu_items_per_second = gpu->items_per_second;
  sizing.emulated = gpu->emulated;
  sizing.epoch_seconds_fed = epoch(kFedShare * gpu->items_per_second);
  Loader loader{&runner.baseline(), &now, static_cast<double>(info.total_bytes),
                3.0 * info.median_width * info.median_height, baseline_process_bytes(runner)};
  loader.crowded = trials.crowded;
  loader.users_stages = users_stages(runner.baseline());
  loader.advised_workers = trials.readers;
  sizing.caveat = caveat_of(loader);
  if (now.model_is_partial()) {
    sizing.caveat.insert(0, "Only a part of the model ran, so the whole needs at most this. ");
  }
  loader.storage_bytes_per_second = advice.sustained ? advice.sustained->last_bytes_per_second : 0;
  sizing.now = needs_of(loader, gpu->items_per_second, result.machine);
  // Point the user to their own code only once.
  loader.users_stages.clear();
  ClusterSizing cluster{.gpus_per_host = layout.gpus_per_host, .hosts = layout.hosts};
  cluster.now = needs_of(loader, gpu->items_per_second, result.machine, layout);
  if (trials.fixes != nullptr) {
    std::ranges::transform(trials.fixes->steps, std::back_inserter(sizing.fix_ids), &Fix::id);
    loader = with_fixes(loader, *trials.fixes, runner);
    const Limit* faster = gpu_limit_of(*loader.analysis);
    const double rate = (faster == nullptr ? gpu : faster)->items_per_second;
    sizing.after_fixes = needs_of(loader, rate, result.machine);
    cluster.after_fixes = needs_of(loader, rate, result.machine, layout);
  }
  if (layout.gpus_per_host * layout.hosts > 1) {
    sizing.cluster = std::move(cluster);
  }
}

}  // namespace funnel::advise
