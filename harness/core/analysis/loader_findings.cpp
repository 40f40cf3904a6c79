// Losses in a loader and its workers.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script_findings.hpp"

namespace funnel {

namespace {

std::optional<Warning> workers_restart(const LoaderProfile& loader, const Loop& loop) {
  const double epochs = loader.total("epochs");
  if (loader.workers == 0 || loader.persistent || epochs < 1) {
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

std::optional<Warning> epoch_gap(const LoaderProfile& loader, const Loop& loop) {
  const double epochs = loader.total("epochs");
  // A loop that is starved anyway would wait as long for any batch.
  const double usual = loader.total("wait") / std::max(loader.total("timed_steps"), 1.0);
  const double lost = loader.total("epoch_start") - (epochs * usual * std::max(loader.workers, 1));
  if (epochs < 2 || lost < kNotableLoss * loop.seconds) {
    return std::nullopt;
  }
  return Warning{
      "epoch_gap",
      fmt::format(
          "Each epoch begins with a wait of {} for its first batch, which is {} of the "
          "time: prefetching stops at an epoch's end{}. Let one pass span many epochs, with "
          "a sampler or a dataset that repeats.",
          span_text(loader.total("epoch_start") / epochs),
          percent_text(loader.total("epoch_start") / loop.seconds),
          loader.persistent ? ", although the workers persist" : "")};
}

std::optional<Warning> reopened_loader(const LoaderProfile& loader, const Loop& loop) {
  if (loader.total("reopened") < loader.total("steps") / 2 || loop.data_wait < kNotableLoss) {
    return std::nullopt;
  }
  return Warning{"epoch_gap",
                 "The loop opens its loader anew for every batch, as next(iter(loader)) does, so "
                 "nothing is prefetched. Make the iterator once, outside the loop."};
}

std::optional<Warning> slow_sampler(const Charges& charges) {
  const auto is_sampling = [](const Charge& charge) { return charge.stack->has(kInSampler); };
  const std::vector<CostlyFunction> functions = functions_of(charges, is_sampling);
  const double cost = cost_of(charges, is_sampling);
  if (cost < kNotableLoss || functions.empty()) {
    return std::nullopt;
  }
  return Warning{
      "slow_sampler",
      fmt::format("The loader's sampler takes {} of the time, in {}. It runs in the main "
                  "process, so more workers will not help. Make it cheaper, or move the "
                  "choice into the dataset, where the workers run it.",
                  percent_text(cost), place_text(functions[0].place))};
}

// A heap that settles after the first large items is no growth. Pages that were shared and no
// longer are, or a growth that goes on, are.
std::optional<Warning> worker_memory_grows(const LoaderProfile& loader) {
  double first = 0;
  double last = 0;
  double copied = 0;
  double steady_growth = 0;
  for (const auto& [index, worker] : loader.worker_profiles) {
    const std::vector<WorkerMemory>& memory = worker.memory;
    if (memory.size() < 2) {
      continue;
    }
    first += memory.front().private_bytes;
    last += memory.back().private_bytes;
    copied += (memory.back().private_bytes - memory.front().private_bytes) -
              std::max(memory.back().anonymous_bytes - memory.front().anonymous_bytes, 0.0);
    const std::size_t third = memory.size() / 3;
    const auto bytes_in = [&](std::size_t part) {
      return std::ranges::minmax(std::span(memory).subspan(part * third, third) |
                                 std::views::transform(&WorkerMemory::private_bytes));
    };
    if (third >= 2 && bytes_in(1).min > bytes_in(0).max && bytes_in(2).min > bytes_in(1).max) {
      steady_growth += bytes_in(2).max - bytes_in(0).max;
    }
  }
  // A lone worker also ends up owning the pages that the main process has written to since.
  const bool is_copied =
      loader.workers >= 2 && copied > std::max(loader.workers * 100e6, first / 2);
  if (!is_copied &&
      steady_growth <= std::max(loader.workers, 1) * ((4 * loader.batch_bytes()) + 200e6)) {
    return std::nullopt;
  }
  return Warning{
      "worker_memory_grows",
      fmt::format("The private memory of the workers for {} grew from {} to {}. {}", loader.dataset,
                  bytes_text(first), bytes_text(last),
                  is_copied
                      ? "Reading a large list or dict copies it into every worker: keep it in "
                        "a NumPy or Arrow array."
                      : "Look for a cache that each worker fills.")};
}

}  // namespace

std::vector<Warning> loader_findings(const ScriptProfile& profile, const Loop& loop,
                                     const Charges& charges) {
  std::vector<Warning> findings;
  const auto add = [&findings](const std::optional<Warning>& finding) {
    if (finding) {
      findings.push_back(*finding);
    }
  };
  if (const auto reopened = reopened_loader(profile.loaders.at(loop.training.front()), loop)) {
    return {*reopened};
  }
  const std::optional<Warning> sampler = slow_sampler(charges);
  add(sampler);
  for (const std::string& key : loop.training) {
    const LoaderProfile& loader = profile.loaders.at(key);
    if (loop.data_wait >= kStarvedShare) {
      add(idle_workers(loader));
      add(large_batches(loader));
    }
    if (!sampler && !workers_restart(loader, loop)) {
      add(epoch_gap(loader, loop));
    }
  }
  for (const auto* keys : {&loop.training, &loop.others}) {
    for (const std::string& key : *keys) {
      add(workers_restart(profile.loaders.at(key), loop));
      add(worker_memory_grows(profile.loaders.at(key)));
    }
  }
  return findings;
}

}  // namespace funnel
