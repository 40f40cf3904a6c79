#include "experiment/advice/sizing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/spec/lanes.hpp"

namespace funnel::advise {

namespace {

// A cloud's vCPU is usually one of a core's two threads, which together do about 1.25 cores' work.
constexpr double kVcpusPerCore = 1.6;
// A dataset beyond this is read from storage in every epoch.
constexpr double kMostCacheBytes = 512e9;

// Up to the next size that instances come in.
int rounded_up(double amount) {
  constexpr std::array kSizes{2, 4, 8, 16, 32, 48, 64, 96, 128, 192, 256};
  const auto* const size =
      std::ranges::find_if(kSizes, [amount](int one) { return one >= amount; });
  return size == kSizes.end() ? 128 * static_cast<int>(std::ceil(std::min(amount, 1e9) / 128))
                              : *size;
}

// A stage that more cores would not widen enough.
const Limit* serial_limit_below(const Analysis& analysis, double rate) {
  const auto found = std::ranges::find_if(analysis.limits, [rate](const Limit& limit) {
    return limit.kind == LimitKind::serial && limit.resource == "lock" &&
           limit.items_per_second < rate;
  });
  return found == analysis.limits.end() ? nullptr : &*found;
}

// Where the CPU binds, the pipeline's own CPU time includes what the stages cost each other. Where
// the GPU does, it rests on far more items than the stages were timed on alone.
double cpu_per_item(const Analysis& analysis) {
  const std::string& resource = analysis.limits.front().resource;
  const double together = analysis.measured.cpu_seconds_per_item;
  if (resource == "gpu" && together > 0 && !analysis.script) {
    return together;
  }
  return std::max(analysis.cpu_seconds(), resource == "cpu" ? together : 0);
}

std::string qualifications(const Needs& needs, const Loader& loader, const Layout& layout) {
  const Analysis& analysis = *loader.analysis;
  std::vector<std::string> words;
  if (needs.extrapolated) {
    words.emplace_back("extrapolated");
  }
  if (analysis.measured.margin.value_or(1) > 0.25 ||
      std::ranges::any_of(analysis.warnings, [](const Warning& warning) {
        return warning.id == "busy_machine" || warning.id == "prediction_missed";
      })) {
    words.emplace_back("from an unsteady measurement");
  }
  std::string text = words.empty() ? "" : " (" + join(words, ", ") + ")";
  if (needs.workers > (1.5 * *needs.cores) + layout.gpus_per_host) {
    text +=
        fmt::format(", and run {} workers{}, since they wait", needs.workers / layout.gpus_per_host,
                    layout.gpus_per_host > 1 ? " a GPU" : "");
  }
  if (layout.gpus_per_host * layout.hosts > 1 && needs.reads_per_second > 0) {
    text += fmt::format(". Until the dataset is cached, {} must serve {}/s in {} reads a second",
                        layout.hosts > 1 ? "storage that the hosts share" : "the storage",
                        bytes_text(needs.disk_bytes_per_second * layout.hosts),
                        with_commas(needs.reads_per_second * layout.hosts));
    return text;
  }
  if (loader.storage_bytes_per_second > 0 &&
      loader.storage_bytes_per_second < needs.disk_bytes_per_second) {
    text += fmt::format(
        ". Until the dataset is cached, this storage's {}/s is short of the {}/s needed",
        bytes_text(loader.storage_bytes_per_second), bytes_text(needs.disk_bytes_per_second));
  }
  return text;
}

// Where the user's code takes nearly all the CPU time, changing it is cheaper than renting cores.
std::string code_to_mend(const Loader& loader) {
  constexpr double kNearlyAll = 0.8;
  const Analysis& analysis = *loader.analysis;
  for (const StageCost& stage : analysis.stages) {
    const double share = stage.loaded_cpu / analysis.cpu_seconds();
    if (share >= kNearlyAll && std::ranges::count(loader.users_stages, stage.record.name) > 0) {
      if (analysis.script && !analysis.script->functions.empty()) {
        return fmt::format("first make {} cheaper",
                           analysis.script->functions.front().place.function);
      }
      return fmt::format("first make {} cheaper, since it takes {} of the CPU time",
                         stage.record.name, share > 0.995 ? "nearly all" : percent_text(share));
    }
  }
  return "";
}

Range working_bytes(const Loader& loader, double workers) {
  if (loader.memory) {
    // Forked workers go on copying pages of the main process's.
    const auto [main, worker] = *loader.memory;
    return {main + (workers * worker), main + (workers * (worker + (main / 2)))};
  }
  const PointSpec& spec = *loader.spec;
  double sample_bytes = sizeof(float);
  for (const std::int64_t side : loader.analysis->sample_shape) {
    sample_bytes *= static_cast<double>(side);
  }
  const double batch_bytes = sample_bytes * spec.environment.batch_size;
  const double per_worker =
      (3 * loader.image_bytes) + (loader.process_bytes / spec.lanes.front().workers);
  const double least =
      (static_cast<double>(pooled_batches(spec)) * batch_bytes) + (workers * per_worker);
  // A DataLoader keeps two whole batches for each worker, and a third in the making.
  return {least, least + (3 * workers * batch_bytes)};
}

}  // namespace

const Limit* gpu_limit_of(const Analysis& analysis) {
  const auto on_device = [&analysis](const Limit& limit) {
    return limit.resource == "gpu" || limit.resource == "pcie" ||
           (limit.kind == LimitKind::lane &&
            analysis.stages[limit.largest_user(analysis.stages)].is_host_bound());
  };
  const auto found = std::ranges::find_if(analysis.limits, on_device);
  const bool fed = std::ranges::any_of(analysis.stages,
                                       [](const StageCost& stage) { return !stage.record.batch; });
  return found == analysis.limits.end() || !fed ? nullptr : &*found;
}

Needs needs_of(const Loader& loader, double gpu_items_per_second, const Machine& machine,
               const Layout& layout) {
  const int gpus = layout.gpus_per_host;
  const Analysis& analysis = *loader.analysis;
  const double rate = kFedShare * gpu_items_per_second;
  const double cores = gpus * rate * cpu_per_item(analysis) * loader.cpu_share;
  const StageCost& source = analysis.stages.front();
  const double busy_cores = analysis.measured.items_per_second * cpu_per_item(analysis);
  const bool hyperthreads_seen =
      machine.physical_cores > 0 && busy_cores > 1.5 * machine.physical_cores;
  double loader_seconds = 0;
  for (const StageCost& stage : analysis.stages) {
    loader_seconds +=
        stage.record.batch ? 0 : stage.service() - ((1 - loader.cpu_share) * stage.cpu);
  }
  const double doubt = 1 + std::max(0.1, analysis.measured.margin.value_or(0.25));

  const auto workers = static_cast<int>(std::clamp(std::ceil(rate * loader_seconds), 1.0, 1e6));
  Needs needs{.gpu_items_per_second = gpu_items_per_second,
              .workers = gpus * std::max(workers, loader.advised_workers)};
  needs.vcpus = {cores / doubt, cores * doubt * (hyperthreads_seen ? 1 : kVcpusPerCore)};
  needs.extrapolated = gpus * layout.hosts > 1 ||
                       cores > std::min<double>(machine.usable_cores, analysis.workers() - 1);
  if (const auto bytes = source.counters.find(FUNNEL_COUNTER_BYTES);
      source.record.source && bytes != source.counters.end()) {
    needs.reads_per_second = gpus * rate;
    needs.disk_bytes_per_second = gpus * rate * loader.item_bytes.value_or(bytes->second);
  }
  const Range each =
      working_bytes(loader, std::ceil(std::max<double>(needs.workers, needs.vcpus.high) / gpus));
  needs.working_bytes = {gpus * each.low, gpus * each.high};
  needs.cache_bytes = loader.dataset_bytes / 0.8;
  if (!loader.obstacle.empty()) {
    needs.working_bytes = working_bytes(loader, source.record.workers);
    needs.summary = "no number of cores will do, since " + loader.obstacle;
    return needs;
  }
  for (const Analysis* seen : {loader.analysis, loader.crowded}) {
    if (const Limit* lock = seen == nullptr ? nullptr : serial_limit_below(*seen, rate)) {
      needs.summary = fmt::format(
          "no number of cores will do, since a lock in {} allows {} of the {} {} needed",
          seen->stages[lock->stages.front()].record.name, rate_text(lock->items_per_second),
          rate_text(rate), analysis.unit());
      return needs;
    }
  }
  // For the system, the framework and the training process's own thread.
  constexpr double kOtherBytes = 4e9;
  const bool cached = needs.cache_bytes <= kMostCacheBytes;
  needs.cores = cores;
  needs.rent_vcpus = rounded_up(needs.vcpus.high + gpus);
  needs.rent_gigabytes = rounded_up(
      (needs.working_bytes.high + (gpus * kOtherBytes) + (cached ? needs.cache_bytes : 0)) / 1e9);
  const std::string mend = cores > gpus * machine.usable_cores ? code_to_mend(loader) : "";
  needs.summary = fmt::format(
      "{} {} vCPUs and {} GB{}{}", mend.empty() ? "rent" : mend + ". As it is, the job needs",
      needs.rent_vcpus, needs.rent_gigabytes,
      cached ? "" : ", with storage that reads " + bytes_text(needs.disk_bytes_per_second) + "/s",
      qualifications(needs, loader, layout));
  return needs;
}

std::vector<ThreadStep> thread_steps_of(std::span<const ThreadTrial> trials) {
  // Only a gain that the trial showed counts as the best, or noise would ask for more threads.
  Gain best{.low = 1, .high = 1};
  for (const ThreadTrial& trial : trials) {
    if (trial.gain && trial.gain->verdict == "helps" && trial.gain->measured > best.measured) {
      best = *trial.gain;
    }
  }
  std::vector<ThreadStep> steps;
  for (const ThreadTrial& trial : trials) {
    const Gain gain = trial.gain.value_or(Gain{.low = 1, .high = 1});
    const double share = gain.measured / best.measured;
    const double margin =
        gain.measured == best.measured
            ? 0
            : std::hypot(std::log(gain.high / gain.measured), std::log(best.high / best.measured));
    steps.push_back({trial.threads, share, share * std::exp(-margin), share * std::exp(margin)});
  }
  std::ranges::sort(steps, {}, &ThreadStep::threads);
  return steps;
}

std::optional<int> threads_enough(std::span<const ThreadStep> steps) {
  const auto enough =
      std::ranges::find_if(steps, [](const ThreadStep& step) { return step.share >= 0.95; });
  return enough == steps.end() ? std::nullopt : std::optional(enough->threads);
}

}  // namespace funnel::advise
