#include "experiment/advice/job_facts.hpp"

#include "base/json.hpp"
#include "base/subprocess.hpp"

namespace funnel::advise {

namespace {

// By package, its share of the time that goes to fetching items.
std::map<std::string, double> library_shares(const ScriptPoint& point) {
  const LoaderProfile& loader = point.loader;
  std::map<std::string, double> shares;
  double all = 0;
  for (const auto& [stack, time] : loader.stacks) {
    if (stack.phase == (loader.workers > 0 ? "fetch" : "wait")) {
      all += time.seconds;
      shares[stack.inside.substr(0, stack.inside.find('.'))] += time.seconds;
    }
  }
  for (auto& [package, share] : shares) {
    share /= std::max(all, 1e-9);
  }
  // A loader's own threads are not among those stacks.
  for (const CostlyFunction& function : point.script.functions) {
    double& share = shares[function.inside.substr(0, function.inside.find('.'))];
    share = std::max(share, function.stage_shares.front());
  }
  return shares;
}

}  // namespace

Json facts_of(const ScriptPoint& point, const Analysis& analysis, const Machine& machine) {
  const Loop& loop = point.loop();
  const EpochGap gap = loop.gap.value_or(EpochGap{});
  const double items = point.items_per_step() / point.ranks;
  const double seconds_per_step = point.items_per_step() / analysis.measured.items_per_second;
  const StageCost loader = loader_of(analysis) == nullptr ? StageCost{} : *loader_of(analysis);
  const StageCost& step = step_of(analysis);
  std::vector<std::string> findings;
  std::ranges::transform(point.script.findings, std::back_inserter(findings), &Warning::id);
  return {{"program", this_program().string()},
          {"cores", machine.usable_cores / point.ranks},
          {"available_bytes", static_cast<double>(machine.available_bytes) / point.ranks},
          {"cores_are_full", fills_cores(analysis, machine.usable_cores)},
          {"has_gpu", !point.record.gpu.empty()},
          {"seconds_per_step", seconds_per_step},
          {"data_wait", loop.data_wait},
          {"between_epochs", loop.between_epochs},
          {"opening_and_closing", gap.first_batch + gap.closing_loader},
          {"epoch_steps", point.record.epoch_steps},
          {"own_pause_seconds",
           (gap.validation + gap.other_code) * seconds_per_step * point.record.epoch_steps},
          {"at_once", point.record.at_once},
          {"loader_seconds", items * loader.wall},
          {"loader_cpu", items * loader.cpu},
          {"loader_asleep", items * loader.asleep},
          {"loader_queued", items * loader.without_core},
          {"step_seconds", (items * step.wall) + (loop.stalls * seconds_per_step)},
          {"step_cpu", items * step.cpu},
          // Without workers, the main process shows what one might take.
          {"worker_bytes",
           point.loader.workers > 0 ? bytes_per_worker(point) : point.record.main_bytes / 2},
          {"batch_bytes", point.loader.batch_bytes()},
          {"batch_items", std::max(point.loader.batch_size(), 1.0)},
          {"image_side", point.record.image_side},
          {"libraries", library_shares(point)},
          {"findings", findings}};
}

}  // namespace funnel::advise
