#include "core/analysis/script_point.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "core/analysis/prediction.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

double cpu_at(const ScriptRun& run, double time) {
  const auto after = run.cpu_seconds.lower_bound(time);
  if (after == run.cpu_seconds.begin() || after == run.cpu_seconds.end()) {
    return (after == run.cpu_seconds.end() ? std::prev(after) : after)->second;
  }
  const auto before = std::prev(after);
  return std::lerp(before->second, after->second,
                   (time - before->first) / (after->first - before->first));
}

const LoopRecord& record_of(const ScriptRun& run, int rank) {
  const auto found = std::ranges::find(run.ranks, rank, &LoopRecord::rank);
  return found == run.ranks.end() ? run.ranks.front() : *found;
}

// As under tensor parallelism. Batches that are all alike, such as zeros, show nothing.
int distinct_ranks_of(const ScriptRun& run) {
  std::set<std::vector<std::string>> distinct;
  for (const LoopRecord& record : run.ranks) {
    if (std::set(record.batch_digests.begin(), record.batch_digests.end()).size() < 2) {
      return static_cast<int>(run.ranks.size());
    }
    distinct.insert(record.batch_digests);
  }
  return static_cast<int>(distinct.size());
}

std::vector<Round> rounds_of(const ScriptPoint& point, const ScriptRun& run) {
  const auto& marks = point.record.marks;
  // A window is too short for the kernel's count of CPU time.
  const double cpu = cpu_at(run, marks.back().second) - cpu_at(run, marks.front().second);
  const double cpu_per_step = std::max(cpu, 0.0) / (marks.back().first - marks.front().first);
  std::vector<Round> rounds;
  for (std::size_t index = 1; index < marks.size(); ++index) {
    const double steps = marks[index].first - marks[index - 1].first;
    const double items = steps * point.items_per_step();
    rounds.push_back({.pipeline = {.items = items,
                                   .seconds = marks[index].second - marks[index - 1].second,
                                   .cpu_seconds = steps * cpu_per_step,
                                   .cpu_items = items},
                      .elapsed_seconds = marks[index].second - marks.front().second});
  }
  return rounds;
}

bool mostly_reads(const LoaderProfile& loader) {
  std::map<Activity, double> seconds;
  for (const auto& [stack, time] : loader.stacks) {
    seconds[stack.activity] +=
        stack.phase == (loader.workers > 0 ? "fetch" : "wait") ? time.seconds : 0;
  }
  return seconds[Activity::in_io] > seconds[Activity::waiting] + seconds[Activity::blocked];
}

std::string loop_description(const ScriptPoint& point) {
  const LoaderProfile& loader = point.loader;
  std::string text = "The loop at " + without_folder(loader.line);
  if (point.loop().has_loader()) {
    text += point.record.dataset.empty()
                ? ", over its loader"
                : fmt::format(", over {}{}", loader.is_pytorch_loader ? "a DataLoader of " : "",
                              point.record.dataset);
  }
  if (point.ranks > 1) {
    text += fmt::format(" · {} ranks, all at the pace of rank {}", point.ranks, loader.rank);
  }
  if (point.distinct_ranks < point.ranks) {
    text += " · batches that ranks share count once";
  }
  std::vector<std::string> changed;
  std::ranges::transform(point.record.changed_at, std::back_inserter(changed), without_folder);
  return text + (changed.empty() ? "" : " · the options changed the loaders at " + listed(changed));
}

Facts facts_of_loop(const ScriptPoint& point) {
  return {{FUNNEL_FACT_ITEM, point.loader.batch_size() > 0 ? "sample" : "step"},
          {FUNNEL_FACT_LIBRARY, point.record.library}};
}

StageRecord loader_stage(const ScriptPoint& point, const AloneTime& time) {
  const LoaderProfile& loader = point.loader;
  int working =
      point.script.has_finding("idle_workers") ? loader.working_workers() : loader.workers;
  if (!point.record.workers) {
    // Its own threads show only in its CPU time.
    working = static_cast<int>(std::ceil((time.cpu / time.seconds) - 0.05));
  }
  StageRecord stage{.name = kLoaderStage,
                    .stage = kLoaderStage,
                    .workers = point.ranks * std::max(working, 1),
                    .resource = mostly_reads(loader) ? FUNNEL_RESOURCE_DISK : FUNNEL_RESOURCE_CPU,
                    .source = true,
                    .facts = facts_of_loop(point)};
  stage.facts[FUNNEL_FACT_DESCRIPTION] = loop_description(point);
  return stage;
}

// Without workers of the usual kind, that shows in a wait that is shorter than the loader's time.
bool loads_during_step(const ScriptPoint& point, const AloneTime& loader, const AloneTime& step) {
  const Loop& loop = point.loop();
  const double alone = loader.seconds / loader.batches;
  const double hidden = alone - (loop.data_wait * loop.seconds / loop.timed_steps);
  return point.record.workers ? *point.record.workers > 0
                              : hidden > std::min(alone, step.seconds / step.batches) / 2;
}

StageRecord step_stage(const ScriptPoint& point, double model_rate) {
  const std::string& gpu = point.record.gpu;
  StageRecord stage{
      .name = kStepStage,
      .stage = kStepStage,
      .workers = point.ranks,
      .resource = gpu.empty() && model_rate == 0 ? FUNNEL_RESOURCE_CPU : FUNNEL_RESOURCE_GPU,
      .batch = true,
      .emulated = model_rate > 0};
  std::string what = "all that the script does with a batch";
  if (!point.loop().has_loader()) {
    stage.facts = facts_of_loop(point);
    what = "all that the loop at " + without_folder(point.loader.line) + " does, with no loader";
  }
  stage.facts[FUNNEL_FACT_DESCRIPTION] =
      stage.emulated
          ? fmt::format("an emulated step of {:g} a second, in place of the script's", model_rate)
          : what + (gpu.empty() ? "" : ", on " + gpu);
  stage.facts["script_digest"] = point.record.script_digest;
  if (!gpu.empty()) {
    stage.facts[FUNNEL_FACT_DEVICE] = gpu;
  }
  if (stage.emulated) {
    stage.facts[FUNNEL_FACT_CAVEAT] = "Validation and checkpoints are left out.";
  } else if (point.record.epochs_ended == 0 && point.loop().has_loader()) {
    stage.facts[FUNNEL_FACT_CAVEAT] =
        "No epoch ended while it was timed, so what the script does between epochs is left out.";
  }
  return stage;
}

void add_stage(ScriptPoint& point, StageRecord stage, const AloneTime& time) {
  if (stage.batch) {
    stage.inner_threads = static_cast<int>(std::max(std::round(time.cpu / time.seconds), 1.0));
  }
  const double items = time.batches * point.items_per_step();
  for (Round& round : point.measurement.rounds) {
    round.stages.emplace_back();
  }
  point.measurement.rounds.front().stages.back().solo = {.items = items,
                                                         .passed = items,
                                                         .wall = time.seconds * stage.workers,
                                                         .cpu = time.cpu * point.ranks,
                                                         .run_queue = time.queued * point.ranks};
  point.measurement.stages.push_back(std::move(stage));
}

// Of one step, for a stage that could not be timed alone.
AloneTime time_in_loop(const ScriptPoint& point, bool of_loader) {
  const LoaderProfile& loader = point.loader;
  const char* phase = of_loader ? (loader.workers > 0 ? "fetch" : "wait") : "step";
  double sampled = 0;
  double computing = 0;
  for (const auto& [stack, time] : loader.stacks) {
    sampled += stack.phase == phase ? time.seconds : 0;
    computing += stack.phase == phase && stack.activity == Activity::computing ? time.seconds : 0;
  }
  const bool in_workers = of_loader && loader.workers > 0;
  const double seconds = std::max(
      in_workers ? loader.fetch_seconds() : loader.total(phase) / loader.total("steps"), 1e-6);
  return {.batches = 1,
          .seconds = seconds / (in_workers ? loader.workers : 1),
          .cpu = sampled > 0 ? seconds * computing / sampled : seconds};
}

// The pauses are what the loop lost by itself, and have the CPU time that the stages leave over.
void add_pauses(ScriptPoint& point, double stages_cpu_per_step) {
  const Loop& loop = point.loop();
  const LoaderProfile& loader = point.loader;
  double seconds = (loop.stalls + loop.between_epochs) * loop.seconds;
  if (loop.data_wait >= kStarvedShare) {
    // The loader's own time already covers an epoch's first batches.
    seconds -=
        std::min(loader.total("epoch_start"), loader.fetch_seconds() * loader.total("epochs"));
  }
  if (seconds < 0.01 * loop.seconds) {
    return;
  }
  const double cpu_per_step = measured_throughput(point.measurement.rounds).cpu_seconds_per_item *
                              point.items_per_step() / point.ranks;
  const double steps = loop.steps - 1;
  StageRecord stage = point.measurement.stages.back();
  stage.name = loop.stalls > loop.between_epochs ? "stalls" : "between_epochs";
  stage.stage = kPauses;
  stage.resource =
      point.script.has_finding("write_stalls") ? FUNNEL_RESOURCE_DISK : FUNNEL_RESOURCE_CPU;
  stage.facts.clear();
  stage.emulated = false;
  add_stage(point, stage,
            {steps, seconds,
             std::clamp((cpu_per_step - stages_cpu_per_step) * steps, 0.0,
                        seconds * std::max(loader.workers, 1))});
}

void add_stages(ScriptPoint& point, const LoopRecord& alone, double model_rate) {
  const bool has_loader = point.loop().has_loader();
  const AloneTime loader = alone.loader_alone.value_or(time_in_loop(point, true));
  const AloneTime step =
      model_rate > 0 ? AloneTime{1, point.items_per_step() / point.distinct_ranks / model_rate}
                     : alone.step_alone.value_or(time_in_loop(point, false));
  StageRecord last = step_stage(point, model_rate);
  if (has_loader) {
    add_stage(point, loader_stage(point, loader), loader);
    last.lane = loads_during_step(point, loader, step) ? 1 : 0;
  }
  add_stage(point, last, step);
  add_pauses(point, (has_loader ? loader.cpu / loader.batches : 0) + (step.cpu / step.batches));
  std::vector<Warning>& warnings = point.measurement.warnings;
  const bool has_step = alone.step_alone || model_rate > 0;
  if (has_loader && !(alone.loader_alone && has_step)) {
    warnings.push_back(
        {"stages_not_alone",
         fmt::format("The {} could not be timed alone, since too few batches could be held back "
                     "from the loop. Its time is from inside the loop, and less certain.",
                     has_step ? "loader" : (alone.loader_alone ? "step" : "loader and the step"))});
  }
  if (point.loop().training.size() > 1) {
    warnings.push_back({"several_loaders",
                        "Another loader feeds the same loop, and its time counts as the step's."});
  }
  if (!point.loader.gradients || point.loader.steps_from == "model") {
    warnings.push_back({"loop_without_gradients",
                        "This loop runs without gradients. If it is a validation before the "
                        "training, name the training loop with --loop FILE:LINE."});
  }
}

ScriptContext context_of(const ScriptRun& together, const ScriptRun& alone) {
  ScriptContext context;
  for (const LoopRecord& record : together.ranks) {
    if (record.marks.empty()) {
      continue;
    }
    const double seconds = record.marks.back().second - record.marks.front().second;
    context.training.insert(record.key);
    const double cores = (cpu_at(together, record.marks.back().second) -
                          cpu_at(together, record.marks.front().second)) /
                         seconds;
    if (together.usable_cores >= 2 &&
        cores >= kFullShare * (together.usable_cores - together.load.steal_cores)) {
      context.full_cores = cores;
    }
    context.written_bytes_per_second += record.written_bytes / seconds;
    const std::optional<AloneTime>& step = record_of(alone, record.rank).step_alone;
    if (!record.gpu.empty() && step) {
      const double steps = record.marks.back().first - record.marks.front().first;
      context.gpu_busy_share = std::min(context.gpu_busy_share.value_or(1),
                                        steps * step->seconds / step->batches / seconds);
    }
  }
  return context;
}

StageCost scaled(StageCost stage, double factor) {
  for (double* time : {&stage.wall, &stage.cpu, &stage.asleep, &stage.without_core,
                       &stage.loaded_cpu, &stage.loaded_asleep}) {
    *time *= factor;
  }
  stage.items_per_second /= factor;
  return stage;
}

}  // namespace

double ScriptPoint::items_per_step() const {
  return distinct_ranks *
         std::max(loop().items_per_second.value_or(0) * loop().seconds / loop().timed_steps, 1.0);
}

ScriptPoint script_point(const ScriptRun& together, const ScriptRun& alone) {
  ScriptPoint point{.script = analyse_script(together.profile, context_of(together, alone)),
                    .ranks = static_cast<int>(together.ranks.size()),
                    .distinct_ranks = distinct_ranks_of(together)};
  if (point.script.loops.empty() || record_of(together, point.loop().rank).marks.empty()) {
    throw Error(ErrorKind::failed,
                "The script's loop made too few steps to time. Let it run for longer, or raise "
                "--max-seconds.");
  }
  point.record = record_of(together, point.loop().rank);
  point.loader = together.profile.loaders.at(point.loop().training.front());
  point.measurement.load = together.load;
  point.measurement.rounds = rounds_of(point, together);
  point.measurement.precise =
      measured_throughput(point.measurement.rounds).margin.value_or(1) <= 0.05;
  if (point.record.length > 0 && point.loader.batch_size() > 0 &&
      point.loop().training.size() == 1) {
    point.measurement.dataset =
        DatasetInfo{.items = static_cast<std::uint64_t>(point.record.length)};
  }
  add_stages(point, record_of(alone, point.loop().rank), together.model_rate);
  return point;
}

bool fills_cores(const Analysis& analysis, double usable_cores) {
  const double used = analysis.measured.items_per_second * analysis.measured.cpu_seconds_per_item;
  return used >= kFullShare * (usable_cores - analysis.load.steal_cores);
}

const StageCost* loader_of(const Analysis& analysis) {
  return analysis.stages.front().record.source ? &analysis.stages.front() : nullptr;
}

const StageCost& step_of(const Analysis& analysis) {
  return analysis.stages.at(loader_of(analysis) == nullptr ? 0 : 1);
}

double bytes_per_worker(const ScriptPoint& point) {
  double most = 0;
  for (const auto& [index, worker] : point.loader.worker_profiles) {
    most = std::max(most, worker.memory.empty() ? 0 : worker.memory.back().private_bytes);
  }
  const int each = point.record.ahead / std::max(point.record.workers.value_or(0), 1);
  return most + ((std::max(each, 2) + 1) * point.loader.batch_bytes());
}

std::optional<Estimate> estimate_for(const Analysis& analysis, const Hardware& hardware) {
  const std::vector<CostlyFunction>& functions = analysis.script->functions;
  // Python waits for queued GPU work wherever it next needs a result.
  if (functions.empty() || (step_of(analysis).record.resource == FUNNEL_RESOURCE_GPU &&
                            functions.front().stage_shares[1] > 0.1)) {
    return std::nullopt;
  }
  Estimate estimate{.function = place_text(functions.front().place)};
  // The shares are of the loader, the step and the pauses.
  const std::size_t first = loader_of(analysis) == nullptr ? 1 : 0;
  std::size_t slowest = 0;
  for (const auto& [saved, gain] : {std::pair{0.5, &estimate.halved}, {1.0, &estimate.free}}) {
    std::vector<StageCost> costs;
    for (const StageCost& stage : analysis.stages) {
      // Sampling cannot show that nothing at all is left.
      const double share = std::min(functions.front().stage_shares.at(first + costs.size()), 0.98);
      costs.push_back(scaled(stage, 1 - (saved * share)));
    }
    const std::vector<Limit> limits = find_limits(costs, hardware.usable_cores);
    *gain = predict(costs, limits, hardware.affinity_cpus) / analysis.predicted;
    slowest = first + limits.front().largest_user(costs);
  }
  const auto next = std::ranges::find_if(functions.begin() + 1, functions.end(),
                                         [slowest](const CostlyFunction& function) {
                                           return function.stage_shares.at(slowest) > 0.03;
                                         });
  const bool is_same_stage = functions.front().stage_shares.at(slowest) > 0.1;
  estimate.next = next != functions.end()
                      ? place_text(next->place)
                      : (is_same_stage ? "the rest of the " : "the ") +
                            (slowest == 2 ? kPauses : analysis.stages[slowest - first].record.name);
  return estimate;
}

}  // namespace funnel
