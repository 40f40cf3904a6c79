#include "commands/advise/script_advisor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/advice/gain.hpp"
#include "experiment/advice/script_ideas.hpp"

namespace funnel::advise {

namespace {

// A setting that seems to gain less than this is not tried again.
constexpr double kPromising = 1.05;

struct ScriptTrial {
  // Several for a combination, and none for the script as it is.
  std::vector<Fix> steps;
  ScriptSettings settings;
  std::vector<Throughput> rates;
  std::string slowest;
  std::string failure;
};

void merge(const ScriptSettings& from, ScriptSettings& into) {
  for (const auto& [name, value] : from.arguments) {
    into.arguments[name] = value;
  }
  into.variables.insert(from.variables.begin(), from.variables.end());
  into.fetch_threads = std::max(into.fetch_threads, from.fetch_threads);
  into.native_decode = into.native_decode || from.native_decode;
}

class ScriptAdvisor {
 public:
  ScriptAdvisor(ScriptSweep& sweep, std::size_t index)
      : sweep_(&sweep), advice_(&*sweep.result.advice), plan_(sweep.plans[index]) {
    const ScriptPoint& point = sweep.runs[index].back();
    // --threads and --batch-size are for all loaders, and must stay so.
    plan_.made_at = plan_.settings.arguments.empty() ? point.record.made_at : "";
    plan_.dataset = point.record.dataset;
    plan_.alone_seconds = 0;
    base_.rates = {measured_throughput(point.measurement.rounds)};
    for (ScriptIdea& idea :
         script_ideas(point, *sweep.result.points[index].analysis, sweep.result.machine)) {
      if (idea.settings) {
        trials_.push_back({{std::move(idea.fix)}, *idea.settings});
      } else {
        advice_->not_tried.push_back({idea.fix.id, idea.fix.remark});
      }
    }
  }

  // The script as it is runs between the trials, so that the machine's drift shows as spread.
  void try_all() {
    constexpr double kSeconds = 60;
    constexpr int kMostRounds = 4;
    if (trials_.empty()) {
      return;
    }
    const double start = wall_seconds();
    std::ranges::for_each(trials_, [this](ScriptTrial& trial) { run(trial); });
    run(base_);
    add_combination();
    for (int round = 1; round < kMostRounds; ++round) {
      std::vector<ScriptTrial*> again;
      for (ScriptTrial& trial : trials_) {
        if (trial.rates.empty() ? trial.failure.empty() : is_promising(trial)) {
          again.push_back(&trial);
        }
      }
      const int starts = starts_ + static_cast<int>(again.size()) + 1;
      if (again.empty() || starts > kMostTrialStarts ||
          (round > 1 && (wall_seconds() - start) * starts / starts_ > kSeconds)) {
        return;
      }
      std::ranges::for_each(again, [this](ScriptTrial* trial) { run(*trial); });
      run(base_);
    }
  }

 private:
  [[nodiscard]] Gain gain_of(const ScriptTrial& trial) const {
    Gain gain = gain_between_starts(base_.rates, trial.rates);
    gain.next_stage = trial.slowest;
    return gain;
  }

  [[nodiscard]] bool is_promising(const ScriptTrial& trial) const {
    return trial.failure.empty() && gain_of(trial).measured > kPromising;
  }

  void run(ScriptTrial& trial) {
    ScriptPlan plan = plan_;
    merge(trial.settings, plan.settings);
    std::vector<std::string> ids;
    std::ranges::transform(trial.steps, std::back_inserter(ids), &Fix::id);
    ++starts_;
    try {
      const ScriptRun ran = sweep_->start(plan, ids.empty() ? "the script as it is" : listed(ids));
      const ScriptPoint point = script_point(ran, ran);
      trial.rates.push_back(measured_throughput(point.measurement.rounds));
      trial.slowest = slowest_in(point.loop());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) {
        throw;
      }
      trial.failure = error.what();
    }
    write_advice();
  }

  // Of the settings that gain, unless one of them already leaves the step as the limit.
  void add_combination() {
    ScriptTrial all;
    for (const ScriptTrial& trial : trials_) {
      if (is_promising(trial) && gain_of(trial).measured > 1.1) {
        if (trial.slowest == kStepStage) {
          return;
        }
        all.steps.push_back(trial.steps.front());
        merge(trial.settings, all.settings);
      }
    }
    if (all.steps.size() > 1) {
      trials_.push_back(std::move(all));
    }
  }

  void write_advice() {
    advice_->fixes.clear();
    advice_->combination.reset();
    for (const ScriptTrial& trial : trials_) {
      Fix fix = trial.steps.front();
      if (!trial.failure.empty()) {
        fix.remark = trial.failure;
      } else if (trial.rates.empty()) {
        continue;
      } else {
        fix.gain = gain_of(trial);
      }
      const std::optional<Combination>& best = advice_->combination;
      if (fix.gain && fix.gain->verdict == "helps" &&
          (!best ||
           fix.gain->measured > best->gain.measured * (trial.steps.size() > 1 ? kPromising : 1))) {
        advice_->combination = {trial.steps, *fix.gain};
      }
      if (trial.steps.size() == 1) {
        advice_->fixes.push_back(std::move(fix));
      }
    }
    std::ranges::stable_sort(advice_->fixes, std::greater{}, [](const Fix& fix) {
      return fix.gain ? std::pair(fix.gain->verdict == "helps", fix.gain->measured)
                      : std::pair(false, 0.0);
    });
  }

  ScriptSweep* sweep_;
  Advice* advice_;
  ScriptPlan plan_;
  ScriptTrial base_;
  std::vector<ScriptTrial> trials_;
  int starts_ = 0;
};

// What no larger machine would mend, or nothing.
std::string obstacle_in(const ScriptPoint& point, const Analysis& analysis) {
  const StageCost& last = analysis.stages.back();
  if (last.record.stage == kPauses &&
      last.items_per_second * (1 - kFedShare) < analysis.stages[1].items_per_second * kFedShare) {
    return fmt::format("the loop loses {} of its time {}",
                       percent_text(analysis.measured.items_per_second / last.items_per_second),
                       last.record.name == "stalls" ? "in stalls" : "between epochs");
  }
  return point.script.has_finding("idle_workers") ? "the dataset has too few shards" : "";
}

Sizing sizing_of(const ScriptPoint& point, const Analysis& analysis, const Machine& machine,
                 const Layout& layout) {
  const double rate = analysis.stages[1].items_per_second / point.ranks;
  Sizing sizing{.gpu_items_per_second = rate,
                .caveat =
                    "This is from the job's own CPU time and private memory. It leaves out "
                    "the storage, and the memory that would cache the dataset."};
  if (point.script.has_finding("worker_memory_grows")) {
    sizing.caveat += " The workers' memory was still growing, so a long run needs more.";
  }
  if (point.measurement.dataset) {
    sizing.epoch_seconds = point.record.length / analysis.measured.items_per_second;
  }
  Loader loader{.analysis = &analysis,
                .users_stages = {kLoaderStage},
                .memory = ScriptMemory{point.record.main_bytes, bytes_per_worker(point)},
                .obstacle = obstacle_in(point, analysis)};
  sizing.now = needs_of(loader, rate, machine);
  loader.users_stages.clear();
  if (layout.gpus_per_host * layout.hosts > 1 && loader.obstacle.empty() &&
      !point.record.gpu.empty()) {
    sizing.cluster = {layout.gpus_per_host, layout.hosts, needs_of(loader, rate, machine, layout)};
  }
  return sizing;
}

}  // namespace

void advise_on_script(ScriptSweep& sweep, std::size_t index, const Layout& layout) {
  const Machine& machine = sweep.result.machine;
  const Analysis& analysis = *sweep.result.points[index].analysis;
  Advice& advice = sweep.result.advice.emplace(Advice{
      .point = index, .sizing = sizing_of(sweep.runs[index].back(), analysis, machine, layout)});
  ScriptAdvisor(sweep, index).try_all();
  if (advice.combination && advice.sizing.epoch_seconds) {
    advice.sizing.epoch_seconds_after_fixes =
        *advice.sizing.epoch_seconds / advice.combination->gain.measured;
  }
  if (!advice.combination) {
    advice.estimate = estimate_for(analysis, {machine.usable_cores, machine.affinity_cpus});
  }
}

}  // namespace funnel::advise
