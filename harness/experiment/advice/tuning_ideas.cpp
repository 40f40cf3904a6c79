#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "experiment/advice/ideas.hpp"
#include "experiment/advice/sizing.hpp"
#include "planning/config/limits.hpp"
#include "results/result/advice.hpp"

namespace funnel::advise {

namespace {

int whole_cores(const Situation& situation) {
  return static_cast<int>(std::ceil(situation.usable_cores));
}

bool has_own_pool(const StageSpec& stage) { return stage.workers > 1 && stage.inner_threads > 1; }

Idea with_threads(const char* id, int threads, const Situation& situation) {
  if (!situation.threads_matter) {
    return nothing_to_try(id, "No stage follows the sweep's threads.");
  }
  const bool in_model = computes_in_model(*situation.analysis);
  Idea idea{.is_for_model = in_model};
  idea.fix = {
      id,
      fmt::format("Use {} in place of {}",
                  params_text({{"threads", threads}}, situation.threads_are), situation.threads),
      "", fmt::format("--threads {}", threads),
      in_model ? thread_limit_text(threads)
               : fmt::format("DataLoader(..., num_workers={})", threads)};
  idea.change.emplace().settings["threads"] = std::to_string(threads);
  return idea;
}

Idea more_threads(const Situation& situation) {
  const int cores = whole_cores(situation);
  return with_threads(
      "more_threads",
      situation.threads < cores ? cores : std::min(2 * situation.threads, kMaxThreads), situation);
}

Idea fewer_threads(const Situation& situation) {
  constexpr const char* kId = "fewer_threads";
  if (nested_pools(situation)) {
    Idea idea{.is_for_model = computes_in_model(*situation.analysis)};
    Change& change = idea.change.emplace();
    std::vector<std::string> flags;
    for (const StageSpec& stage : situation.spec->stages) {
      if (has_own_pool(stage)) {
        change.settings[stage.name + ".inner_threads"] = "1";
        flags.push_back("--set " + stage.name + ".inner_threads=1");
      }
    }
    idea.fix = {kId, "Give each worker one inner thread", "", join(flags, " "),
                "OMP_NUM_THREADS=1 MKL_NUM_THREADS=1, and cv2.setNumThreads(1) in each worker"};
    return idea;
  }
  if (situation.threads == 1) {
    return nothing_to_try(kId, "There is only one.");
  }
  const int cores = whole_cores(situation);
  return with_threads(kId, situation.threads > cores ? cores : situation.threads / 2, situation);
}

Idea more_readers(const Situation& situation) {
  constexpr const char* kId = "more_readers";
  constexpr double kMostReaders = 128;
  if (std::ranges::count(situation.analysis->warnings, "idle_workers", &Warning::id) > 0) {
    return nothing_to_try(kId, "Some workers have no shard to read already.");
  }
  const StageCost* waiter = nullptr;
  double loader_seconds = 0;
  double cpu = 0;
  for (const StageCost& stage : situation.analysis->stages) {
    cpu += stage.loaded_cpu;
    if (!stage.record.batch && stage.record.resource != FUNNEL_RESOURCE_GPU) {
      loader_seconds += stage.wall;
      waiter = waiter == nullptr || stage.asleep > waiter->asleep ? &stage : waiter;
    }
  }
  if (waiter == nullptr || waiter->asleep < 0.05 * loader_seconds) {
    return nothing_to_try(kId, "The loader spends under 5% of its time waiting for reads.");
  }
  // Enough to keep up with the cores or the GPU, and half as many again.
  const Limit* gpu = gpu_limit_of(*situation.analysis);
  const double rate =
      std::min(situation.usable_cores / cpu, gpu == nullptr ? INFINITY : gpu->items_per_second);
  const int workers = waiter->record.workers;
  double readers =
      std::clamp(1.5 * waiter->wall * rate, 2.0 * workers, std::max(kMostReaders, 2.0 * workers));
  if (const std::optional<DatasetInfo>& info = situation.dataset.info;
      info && info->items > 0 && waiter->record.source) {
    readers = std::min(readers, std::max(static_cast<double>(info->items) / 4, 2.0 * workers));
  }
  const int count = std::min(static_cast<int>(readers), kMaxThreads);
  const std::string& name = waiter->record.name;
  Idea idea;
  idea.fix = {
      kId,
      waiter->record.resource == FUNNEL_RESOURCE_NETWORK
          ? fmt::format("Keep {} requests in flight", count)
          : fmt::format("Give {} {} threads of its own, since it waits", name, count),
      "", fmt::format("--set {}.threads={}", name, count),
      fmt::format("DataLoader(..., num_workers={})  # more than the cores, on purpose", count)};
  idea.change.emplace().settings[name + ".threads"] = std::to_string(count);
  return idea;
}

Idea batch_size(const Situation& situation) {
  constexpr const char* kId = "batch_size";
  const int now = situation.spec->environment.batch_size;
  const bool has_hybrid_decoder =
      std::ranges::any_of(situation.analysis->stages, [](const StageCost& stage) {
        return stage.record.fact(FUNNEL_FACT_ALGORITHM) == "BACKEND_GPU_HYBRID";
      });
  const int larger = std::max(now * (has_a_real_model(*situation.spec) || now > 64 ? 2 : 4),
                              has_hybrid_decoder ? kBatchForGpuHuffman : 0);
  Idea idea{.is_for_model = true};
  idea.fix = {kId,
              fmt::format("Use batches of {} in place of {}", larger, now),
              "",
              fmt::format("--batch-size {}", larger),
              fmt::format("DataLoader(..., batch_size={})", larger),
              situation.analysis->emulated()
                  ? "An emulated GPU cannot show how a real model responds to it."
                  : "In training, the learning rate may have to change with it."};
  idea.change.emplace().settings["batch_size"] = std::to_string(larger);
  return idea;
}

}  // namespace

std::optional<Warning> nested_pools(const Situation& situation) {
  for (const StageSpec& stage : situation.spec->stages) {
    if (has_own_pool(stage) && stage.workers * stage.inner_threads > whole_cores(situation)) {
      return Warning{
          "oversubscribed",
          fmt::format("{} has {} workers with {} inner threads each, on {}. Give each worker one.",
                      stage.name, stage.workers, stage.inner_threads,
                      counted(situation.usable_cores, "core"))};
    }
  }
  return std::nullopt;
}

std::vector<Idea> tuning_ideas(const Situation& situation) {
  return {more_threads(situation), fewer_threads(situation), more_readers(situation),
          batch_size(situation)};
}

}  // namespace funnel::advise
