// The usual ways in which a training script loses time, each with its remedy.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script.hpp"

namespace funnel {

namespace {

constexpr double kNotableLoss = 0.1;

std::optional<Warning> workers_restart(const LoaderProfile& loader, const Loop& loop) {
  const double epochs = loader.total("epochs");
  if (loader.workers == 0 || loader.persistent || epochs < 2) {
    return std::nullopt;
  }
  // Even workers that stay must make an epoch's first batch.
  const double lost =
      loader.total("epoch_start") + loader.total("epoch_end") - (loader.fetch_seconds() * epochs);
  if (lost < kNotableLoss * loop.seconds) {
    return std::nullopt;
  }
  return Warning{
      "workers_restart",
      fmt::format("The workers for {} are stopped and started again in every epoch, which takes {} "
                  "of the time. Give its DataLoader persistent_workers=True, and make it only "
                  "once. More workers would make this worse.",
                  loader.dataset, percent_text(lost / loop.seconds))};
}

std::optional<Warning> idle_workers(const LoaderProfile& loader) {
  const double even_share = loader.total("fetches") / std::max(1, loader.workers);
  const int working = loader.working_workers();
  if (!loader.iterable || even_share < 3 || working >= loader.workers) {
    return std::nullopt;
  }
  return Warning{
      "idle_workers",
      fmt::format("Only {} of {} for {} made batches, which happens when a streamed dataset has "
                  "fewer shards than workers. Split it into at least {} shards. More workers will "
                  "not help until then.",
                  working, counted(loader.workers, "worker"), loader.dataset, loader.workers)};
}

std::optional<Warning> large_batches(const LoaderProfile& loader) {
  // A worker that decodes photos into float tensors makes about 100 MB a second, of 0.6 MB items.
  constexpr double kLargeItem = 2e6;
  const double bytes = loader.batch_bytes();
  if (loader.total("fetch") <= 0 || bytes < 8e6) {
    return std::nullopt;
  }
  const double per_second = bytes * loader.total("fetches") / loader.total("fetch");
  const double items = std::max(1.0, loader.batch_size());
  if (per_second < (bytes / items >= kLargeItem ? 100e6 : 500e6)) {
    return std::nullopt;
  }
  const auto& [field, size] = *std::ranges::max_element(
      loader.field_bytes, {}, &std::pair<const std::string, double>::second);
  return Warning{"large_batches",
                 fmt::format("Each batch has {}, which the workers must build and hand over, and "
                             "batch{} is {} of that. Drop it if the model does not use it. "
                             "Otherwise use a smaller type, or make it on the GPU.",
                             bytes_text(bytes), field,
                             percent_text(size / loader.total("sized_batches") / bytes))};
}

std::optional<Warning> worker_memory_grows(const LoaderProfile& loader) {
  double first = 0;
  double last = 0;
  for (const auto& [index, worker] : loader.worker_profiles) {
    first += worker.first_private_bytes;
    last += worker.private_bytes;
  }
  // A worker's first few batches are no growth, nor is its heap, which resizing photos takes to 110
  // MB.
  const double usual = loader.workers * ((4 * loader.batch_bytes()) + 125e6);
  // A lone worker also ends up owning the pages that the main process has written to since.
  if (loader.workers < 2 || last - first <= std::max(usual, first / 2)) {
    return std::nullopt;
  }
  return Warning{
      "worker_memory_grows",
      fmt::format("The private memory of the workers for {} grew from {} to {}. If the dataset "
                  "holds a large list or dict, reading it copies it into every worker: keep it in "
                  "a NumPy or Arrow array. Otherwise look for a cache that each worker fills.",
                  loader.dataset, bytes_text(first), bytes_text(last))};
}

std::optional<Warning> write_stalls(const ScriptProfile& profile, const Loop& loop,
                                    const ScriptContext& context) {
  for (const CostlyFunction& function : costly_functions(profile, &loop, {"stall", "between"})) {
    const bool writes = function.in_io > 0.2 ||
                        mentions_any(function.inside,
                                     {"serialization", "safetensors", "pickle", "fsspec", "npyio"});
    // At the least, what a slow disk would take during those pauses.
    if (writes && function.cost >= kNotableLoss &&
        context.written_bytes_per_second >= 10e6 * function.cost) {
      return Warning{"write_stalls",
                     fmt::format("Training stands still in {} for {} of the time, and the job "
                                 "writes {}/s on average. Save less often, or in the background, "
                                 "as with torch.distributed.checkpoint.async_save.",
                                 place_text(function.place), percent_text(function.cost),
                                 bytes_text(context.written_bytes_per_second))};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Warning> script_findings(const ScriptProfile& profile, const Loop& loop,
                                     const ScriptContext& context) {
  std::vector<Warning> findings;
  const auto add = [&findings](const std::optional<Warning>& finding) {
    if (finding && std::ranges::count(findings, finding->id, &Warning::id) == 0) {
      findings.push_back(*finding);
    }
  };
  for (const std::string& key : loop.training) {
    if (loop.data_wait >= kStarvedShare) {
      add(idle_workers(profile.loaders.at(key)));
      add(large_batches(profile.loaders.at(key)));
    }
  }
  for (const auto* keys : {&loop.training, &loop.others}) {
    for (const std::string& key : *keys) {
      add(workers_restart(profile.loaders.at(key), loop));
      add(worker_memory_grows(profile.loaders.at(key)));
    }
  }
  add(write_stalls(profile, loop, context));
  return findings;
}

}  // namespace funnel
