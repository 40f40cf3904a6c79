#include "experiment/advice/machine_ranking.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "experiment/advice/gpu_names.hpp"
#include "experiment/advice/sizing.hpp"
#include "funnel/plugin.h"

namespace funnel::advise {

namespace {

std::string gpu_choices(const MachineChoice& choice) {
  return "The price list has " + listed(gpu_names(choice.offers)) + ".";
}

// Empty if the list has several.
std::string only_gpu(const MachineChoice& choice) {
  const std::string& first = choice.offers.front().gpu;
  return std::ranges::all_of(
             choice.offers,
             [&first](const Offer& one) { return lower_case(one.gpu) == lower_case(first); })
             ? first
             : "";
}

std::string which_gpu_text(const MachineChoice& choice) {
  return "Say with --gpu NAME which GPU the model's rate is for. " + gpu_choices(choice);
}

// Null if nothing ran on a GPU, real or emulated.
const StageRecord* stage_on_gpu(const Analysis& analysis) {
  const StageRecord* found = nullptr;
  for (const StageCost& stage : analysis.stages) {
    found = stage.record.resource == FUNNEL_RESOURCE_GPU ? &stage.record : found;
  }
  return found;
}

// What was measured with the fixes that the sizing is for.
double rate_after_fixes(const Advice& advice, double before) {
  if (advice.combination) {
    return advice.combination->gain.items_per_second;
  }
  double rate = before;
  for (const Fix& fix : advice.fixes) {
    if (fix.gain && std::ranges::count(advice.sizing.fix_ids, fix.id) > 0) {
      rate = std::max(rate, fix.gain->items_per_second);
    }
  }
  return rate;
}

Running running_on(const Offer& offer, const Needs& needs, double measured_rate) {
  const double each = needs.gpu_items_per_second;
  Running running{.items_per_second = offer.gpus * each, .limit = "gpu"};
  const auto hold_to = [&running](double rate, const char* limit) {
    if (rate < running.items_per_second) {
      running.items_per_second = rate;
      running.limit = limit;
    }
  };
  if (!needs.cores) {
    hold_to(offer.gpus * measured_rate, "loader");
  }
  if (needs.vcpus.high > 0) {
    hold_to(kFedShare * each * offer.vcpus / needs.vcpus.high, "vcpus");
  }
  running.usd_per_million_items = offer.usd_per_hour / 3600 / running.items_per_second * 1e6;
  constexpr double kAsMeasured = 1.1;
  running.extrapolated = offer.gpus > 1 || running.items_per_second > kAsMeasured * measured_rate;
  running.has_enough_memory = offer.memory_bytes >= offer.gpus * needs.working_bytes.low;
  return running;
}

std::pair<bool, double> rank_of(const Running& running) {
  return {!running.has_enough_memory, running.usd_per_million_items};
}

// The cheapest after the fixes is among them, wherever it ranks now.
void keep_best(std::vector<RankedMachine>& machines) {
  constexpr std::ptrdiff_t kKept = 10;
  std::ranges::stable_sort(machines, {}, [](const RankedMachine& one) {
    return std::pair(rank_of(one.now), one.offer.usd_per_hour);
  });
  if (std::ssize(machines) > kKept) {
    const auto best_after = std::ranges::min_element(machines, {}, [](const RankedMachine& one) {
      return rank_of(one.after_fixes.value_or(one.now));
    });
    std::iter_swap(machines.begin() + kKept - 1,
                   std::max(best_after, machines.begin() + kKept - 1));
    machines.resize(kKept);
  }
}

}  // namespace

void check_choice(const MachineChoice& choice, bool is_emulated) {
  if (choice.gpu && offers_with(*choice.gpu, choice.offers).empty()) {
    reject(
        fmt::format("--gpu: no machine has {}. {}", in_quotes(*choice.gpu), gpu_choices(choice)));
  }
  if (is_emulated && !choice.gpu && only_gpu(choice).empty()) {
    reject(which_gpu_text(choice));
  }
}

MachineRanking rank_machines(const Result& result, const MachineChoice& choice) {
  const Advice& advice = *result.advice;
  const Sizing& sizing = advice.sizing;
  const Analysis& analysis = *result.points[advice.point].analysis;
  const StageRecord* stage = stage_on_gpu(analysis);
  if (stage == nullptr && !sizing.emulated) {
    return {.remark = "The model ran on no GPU. Give its rate on one with --model-rate."};
  }
  if (!sizing.now) {
    return {.remark = "The job's needs were not sized."};
  }
  const std::string device = sizing.emulated ? "" : stage->fact(FUNNEL_FACT_DEVICE);
  MachineRanking ranking{.gpu = choice.gpu.value_or(device.empty() ? only_gpu(choice) : device)};
  if (ranking.gpu.empty()) {
    return {.remark = which_gpu_text(choice)};
  }
  const bool is_other_gpu = !device.empty() && !is_same_gpu(device, ranking.gpu);
  const double rate = analysis.measured.items_per_second;
  for (const Offer& offer : offers_with(ranking.gpu, choice.offers)) {
    RankedMachine& machine = ranking.ranked.emplace_back(
        RankedMachine{.offer = offer, .now = running_on(offer, *sizing.now, rate)});
    machine.now.extrapolated |= is_other_gpu;
    if (sizing.after_fixes) {
      machine.after_fixes = running_on(offer, *sizing.after_fixes, rate_after_fixes(advice, rate));
      machine.after_fixes->extrapolated |= is_other_gpu;
    }
  }
  ranking.offered = static_cast<int>(ranking.ranked.size());
  keep_best(ranking.ranked);
  if (ranking.ranked.empty()) {
    ranking.remark = fmt::format(
        "No machine has the {}. {} If one of those is this GPU, name it "
        "with --gpu.",
        device, gpu_choices(choice));
  } else if (is_other_gpu) {
    ranking.remark = fmt::format("The GPU's rate is that of the {} here.", device);
  }
  return ranking;
}

}  // namespace funnel::advise
