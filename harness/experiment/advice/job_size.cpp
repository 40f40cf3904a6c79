#include "experiment/advice/job_size.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "funnel/plugin.h"

namespace funnel::advise {

namespace {

// Without a GPU to rent, there is no call to rent anything while this machine will do.
Needs needs_here(const Loader& loader, double rate, const Machine& machine) {
  Needs needs = needs_of(loader, rate, machine);
  if (step_of(*loader.analysis).record.resource != FUNNEL_RESOURCE_GPU && needs.cores &&
      needs.cores <= machine.usable_cores) {
    needs.extrapolated = false;
    needs.rent_vcpus = needs.rent_gigabytes = 0;
    needs.summary = fmt::format("this machine's {} will do", counted(machine.usable_cores, "core"));
  }
  return needs;
}

// Of one rank, if it never waited for data. The time between epochs counts.
double fed_rate(const ScriptPoint& point, const Analysis& analysis) {
  const StageCost& last = analysis.stages.back();
  const double pauses = last.record.stage == kPauses ? 1 / last.items_per_second : 0;
  return 1 / (pauses + (1 / step_of(analysis).items_per_second)) / point.distinct_ranks;
}

}  // namespace

Sizing sizing_of(const ScriptPoint& point, const Analysis& analysis, const Machine& machine,
                 const Layout& layout, const Outcome* best) {
  Sizing sizing;
  if (point.measurement.dataset) {
    sizing.epoch_seconds = point.record.length / analysis.measured.items_per_second;
  }
  const StageCost& step = step_of(analysis);
  const bool has_gpu = step.record.resource == FUNNEL_RESOURCE_GPU;
  if (loader_of(analysis) == nullptr) {
    return sizing;
  }
  if (!has_gpu && step.cpu > step.wall / 2) {
    sizing.caveat =
        "No machine is sized, since the step computes on the CPU. --model-rate N sizes this loader "
        "for a GPU that takes N samples a second.";
    return sizing;
  }
  const double rate = fed_rate(point, analysis);
  sizing.gpu_items_per_second = rate;
  sizing.emulated = step.record.emulated;
  sizing.caveat =
      "This is from the job's own CPU time and private memory. It leaves out the storage, and the "
      "memory that would cache the dataset.";
  if (analysis.stages.back().record.stage == kPauses) {
    sizing.caveat += " The step's rate is lowered by the time between epochs and in stalls.";
  }
  if (point.script.has_finding("worker_memory_grows")) {
    sizing.caveat += " The workers' memory was still growing, so a long run needs more.";
  }
  Loader loader{
      .analysis = &analysis,
      .users_stages = {kLoaderStage},
      .memory = ScriptMemory{point.record.main_bytes, bytes_per_worker(point)},
      .obstacle = point.script.has_finding("idle_workers") ? "the dataset has too few shards" : ""};
  sizing.now = needs_here(loader, rate, machine);
  // Point the user to their own code only once.
  loader.users_stages.clear();
  if (layout.gpus_per_host * layout.hosts > 1 && loader.obstacle.empty() && has_gpu) {
    sizing.cluster = {layout.gpus_per_host, layout.hosts, needs_of(loader, rate, machine, layout)};
  }
  if (best != nullptr && best->gain->cpu_share < kNotableCpuShare &&
      sizing.now->cores > machine.usable_cores) {
    loader.cpu_share = best->gain->cpu_share;
    std::ranges::transform(best->steps, std::back_inserter(sizing.fix_ids), &Fix::id);
    sizing.after_fixes = needs_here(loader, rate, machine);
    if (sizing.cluster) {
      sizing.cluster->after_fixes = needs_of(loader, rate, machine, layout);
    }
  }
  return sizing;
}

}  // namespace funnel::advise
