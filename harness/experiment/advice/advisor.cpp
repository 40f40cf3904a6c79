#include "experiment/advice/advisor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/repeats.hpp"
#include "experiment/advice/gain.hpp"
#include "experiment/advice/ideas.hpp"
#include "experiment/advice/machine_size.hpp"
#include "experiment/advice/sizing.hpp"
#include "experiment/advice/trial_runner.hpp"
#include "results/result/recording.hpp"

namespace funnel::advise {

namespace {

bool helps(const Outcome& outcome) {
  return outcome.measurement && outcome.gain.verdict == "helps";
}

Change with_thread_count(int threads) {
  return {.settings = {{"threads", std::to_string(threads)}}};
}

std::optional<int> thread_count_in(const Change& change) {
  const auto threads = change.settings.find("threads");
  return threads == change.settings.end() ? std::nullopt
                                          : std::optional(std::stoi(threads->second));
}

// The thread counts to try, from 1 to the number of cores.
std::set<int> thread_counts(double usable_cores) {
  const int cores = static_cast<int>(std::ceil(usable_cores));
  std::set<int> counts{1, std::min(2, cores), cores};
  for (const int eighths : {1, 2, 3, 4, 6}) {
    counts.insert(std::max(1, cores * eighths / 8));
  }
  return counts;
}

class Advisor {
 public:
  Advisor(const Config& config, const PlannedPoint& point, std::size_t index, Result& result,
          Supervisor& supervisor, Catalog& catalog)
      : result_(&result),
        catalog_(&catalog),
        advice_(&result.advice.emplace()),
        first_(*result.points[index].analysis),
        runner_(config, point.spec, first_, result, supervisor, catalog) {
    advice_->point = index;
    threads_ = result.points[index].axis("threads");
    threads_matter_ = std::ranges::any_of(point.spec.stages, [this](const StageSpec& stage) {
      return stage.is_batch() ? stage.traits.resource == FUNNEL_RESOURCE_CPU
                              : stage.workers == threads_;
    });
  }

  void try_fixes() {
    const Situation situation = situation_of(runner_.baseline(), first_, threads_);
    if (const std::optional<Warning> warning = nested_pools(situation)) {
      result_->run_warnings.push_back(*warning);
    }
    const std::vector<Idea> ideas = ideas_for(situation);
    const Change replay{.replayed = first_.bottleneck.stage};
    std::vector<Change> changes;
    const auto add = [&changes](const Change& change) {
      if (std::ranges::count(changes, change) == 0) {
        changes.push_back(change);
      }
    };
    if (replay.replayed != kCollate) {
      add(replay);
    }
    for (const Idea& idea : ideas) {
      if (idea.change) {
        add(*idea.change);
      }
    }
    for (const int count : thread_counts(situation.usable_cores)) {
      if (threads_matter_ && count != threads_) {
        add(with_thread_count(count));
      }
    }
    const std::vector<Outcome> outcomes = runner_.run(changes, "trying fixes");
    note_proof(outcomes);
    note_fixes(ideas, outcomes);
    note_threads(outcomes);
  }

  // A fix moves the bottleneck, after which others may help that did nothing before.
  void combine() {
    constexpr int kMostSteps = 2;
    for (int step = 0; best_ && step < kMostSteps && !runner_.was_interrupted(); ++step) {
      std::vector<Change> changes;
      std::vector<Fix> steps;
      const Outcome& best = best_->outcome;
      const int threads = thread_count_in(best.change).value_or(threads_);
      for (const Idea& idea : ideas_for(situation_of(best.spec, best.analysis, threads))) {
        if (idea.change && std::ranges::count(best_->steps, idea.fix.id, &Fix::id) == 0 &&
            could_add_to_best(idea)) {
          const Idea& added = readers_ && idea.fix.id == readers_->fix.id ? *readers_ : idea;
          changes.push_back(best_->outcome.change);
          changes.back() += *added.change;
          steps.push_back(added.fix);
        }
      }
      if (changes.empty() || !improve(changes, steps)) {
        break;
      }
    }
    if (best_) {
      for (Fix& step : best_->steps) {
        // One copy of the data serves them all.
        if (step.id == "pre_resize" || step.id == "pack_shards" || step.id == "baseline_jpeg") {
          step.code = prepare_command_text(runner_.samples().source(), best_->outcome.change.data);
          step.config = "--data " + shell_word(prepared_name(runner_.samples().source(),
                                                             best_->outcome.change.data));
        }
      }
      advice_->combination = {best_->steps, best_->outcome.gain};
    }
  }

  void size_machine(const Request& request) {
    if (!runner_.baseline_runs().empty()) {
      const Measurement all = joined(runner_.baseline_runs());
      PointResult& point = result_->points[advice_->point];
      // With --repeat, keep the sweep's figure, which rests on more runs.
      if (result_->repeat == 1) {
        record(*result_, advice_->point, {&all, 1});
        point.interleaved_with.clear();
      }
      // The shape is not stored, so a resumed point lacks it.
      point.analysis->sample_shape = all.sample_shape;
      advice_->items = runner_.baseline_runs().front().survey;
    }
    quote_one_baseline();
    // Where the GPU is fed already, a fix can still make a smaller machine do.
    const std::optional<Tried>& chosen = best_ ? best_ : thriftiest_;
    add_sizing(*result_, runner_,
               {.fixes = chosen ? &*chosen : nullptr,
                .are_faster = best_.has_value(),
                .crowded = crowded_ ? &*crowded_ : nullptr,
                .readers = readers_ ? std::stoi(readers_->change->settings.begin()->second) : 0,
                .sizes_partial_model = request.size_anyway},
               {request.gpus_per_host, request.hosts});
  }

  [[nodiscard]] bool was_interrupted() const { return runner_.was_interrupted(); }

  void read_for(double seconds) {
    try {
      const Measurement read = runner_.read_for(seconds);
      advice_->sustained =
          sustained_read_of(read.rounds, stage_costs(read.stages, read.rounds).front());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) {
        throw;
      }
      result_->run_warnings.push_back(
          {"sustained_failed", "The sustained read failed: " + error.attributed()});
    }
    // The fixes must suit the storage as it is now, and as a long job would have it.
    if (advice_->sustained && advice_->sustained->drop_after_seconds) {
      const Change none;
      if (const Outcome again = runner_.run({&none, 1}, "the baseline again").front();
          again.measurement) {
        first_ = again.analysis;
      }
    }
  }

 private:
  Situation situation_of(const PointSpec& spec, const Analysis& analysis, int threads) {
    Situation situation{&spec,   &analysis,       {},
                        threads, threads_matter_, result_->machine.usable_cores};
    situation.dataset = result_->dataset;
    situation.source = &runner_.samples().source();
    for (const StageSpec& stage : spec.stages) {
      situation.descriptors.push_back(&*catalog_->backend(stage.stage, stage.backend).descriptor);
    }
    return situation;
  }

  // Each trial ran beside a baseline of its own. Only their ratio holds once the machine drifts.
  void quote_one_baseline() {
    const double rate = result_->points[advice_->point].analysis->measured.items_per_second;
    const auto rebase = [rate](Gain& gain) { gain.items_per_second = rate * gain.measured; };
    for (Fix& fix : advice_->fixes) {
      if (fix.gain) {
        rebase(*fix.gain);
      }
    }
    if (advice_->proof) {
      rebase(advice_->proof->gain);
    }
    if (best_ && advice_->combination) {
      rebase(best_->outcome.gain);
      rebase(advice_->combination->gain);
    }
  }

  void note_proof(const std::vector<Outcome>& outcomes) {
    for (const Outcome& outcome : outcomes) {
      if (!outcome.change.replayed.empty() && outcome.measurement) {
        advice_->proof = {outcome.change.replayed, outcome.gain};
      } else if (!outcome.change.replayed.empty() && outcome.is_finished()) {
        result_->run_warnings.push_back(
            {"proof_failed", "The slowest stage could not be replayed: " + outcome.error});
      }
    }
  }

  std::string sample_remark(const Outcome& outcome) {
    const Sample& sample = runner_.samples().get(outcome.change.data);
    const bool cold = first_.stages.front().cache_observed != "warm";
    const bool cached = outcome.analysis.stages.front().cache_observed == "warm";
    std::string remark =
        fmt::format("Extrapolated from a sample, the copy takes {} and {} to make here.",
                    bytes_text(sample.whole_bytes), span_text(sample.whole_seconds));
    if (cold && cached) {
      remark += runner_.fits_in_memory(sample.whole_bytes)
                    ? " It was read from memory, where it would fit."
                    : " The sample was read from memory and the whole would not fit, so the gain "
                      "may be less.";
    } else if (cold && runner_.samples().is_on_other_storage()) {
      remark +=
          " The sample lay on other storage than the dataset, which may account for the gain.";
    }
    return remark;
  }

  void note_helpful(const Idea& idea, const Outcome& outcome, Fix& fix) {
    if (fix.id == "more_readers") {
      readers_ = idea;
    }
    if (outcome.change.data.is_set()) {
      fix.remark += (fix.remark.empty() ? "" : " ") + sample_remark(outcome);
    }
    // Work that no trial runs stays as it is, and weighs more once the rest is cheaper.
    if (first_.loader_is_partial() && outcome.gain.cpu_share < kNotableCpuShare) {
      fix.remark += fix.remark.empty() ? "" : " ";
      fix.remark += "Your loader also does work that was not measured, so expect a smaller gain.";
    }
    if (!best_ || outcome.gain.measured > best_->outcome.gain.measured) {
      best_ = {{idea.fix}, outcome};
    }
  }

  void note_fixes(const std::vector<Idea>& ideas, const std::vector<Outcome>& outcomes) {
    for (const Idea& idea : ideas) {
      if (!idea.change) {
        advice_->not_tried.push_back({idea.fix.id, idea.fix.remark});
        continue;
      }
      const Outcome& outcome = *std::ranges::find(outcomes, *idea.change, &Outcome::change);
      if (!outcome.is_finished()) {
        continue;
      }
      Fix& fix = advice_->fixes.emplace_back(idea.fix);
      if (!outcome.measurement) {
        fix.remark = outcome.error;
        continue;
      }
      fix.gain = outcome.gain;
      if (helps(outcome)) {
        note_helpful(idea, outcome, fix);
      }
      if (outcome.gain.verdict != "hurts" &&
          outcome.gain.cpu_share <
              (thriftiest_ ? thriftiest_->outcome.gain.cpu_share : kNotableCpuShare)) {
        thriftiest_ = {{idea.fix}, outcome};
      }
    }
    std::ranges::stable_sort(advice_->fixes, std::greater{}, [](const Fix& fix) {
      return std::pair(fix.gain && fix.gain->verdict == "helps", fix.gain ? fix.gain->measured : 0);
    });
  }

  void note_threads(const std::vector<Outcome>& outcomes) {
    std::vector<ThreadTrial> trials{{threads_}};
    for (const Outcome& outcome : outcomes) {
      const int count = thread_count_in(outcome.change).value_or(0);
      if (count > 0 && outcome.measurement) {
        if (count > std::ranges::max(trials, {}, &ThreadTrial::threads).threads) {
          crowded_ = outcome.analysis;
        }
        trials.push_back({count, outcome.gain});
      }
    }
    if (trials.size() > 1) {
      advice_->sizing.thread_steps = thread_steps_of(trials);
      advice_->sizing.threads_enough = threads_enough(advice_->sizing.thread_steps);
      advice_->sizing.threads_are_inner = computes_in_model(first_);
    }
  }

  // Whether the fix targets the bottleneck that remains after the best fix.
  [[nodiscard]] bool could_add_to_best(const Idea& idea) const {
    const std::string& id = idea.fix.id;
    const Limit& tightest = best_->outcome.analysis.limits.front();
    if (best_->outcome.analysis.stages[tightest.largest_user(best_->outcome.analysis.stages)]
            .record.batch) {
      return idea.is_for_model && id != "fewer_threads";
    }
    if (tightest.resource != "cpu" && (id == "more_readers" || id == "pack_shards")) {
      return true;
    }
    const auto tried = std::ranges::find(advice_->fixes, id, &Fix::id);
    const bool helped =
        tried != advice_->fixes.end() && tried->gain && tried->gain->verdict == "helps";
    return helped || (id == "more_threads" && tightest.kind == LimitKind::lane) ||
           (idea.fix.changes == "pixels" && tightest.resource == "cpu" &&
            first_.limits.front().resource != "cpu");
  }

  // Each change adds one fix to the best so far. The best is measured again with them, since its
  // first figure was the highest of several and so probably too high.
  bool improve(std::vector<Change> changes, const std::vector<Fix>& steps) {
    changes.insert(changes.begin(), best_->outcome.change);
    const std::vector<Outcome> outcomes = runner_.run(changes, "combining fixes");
    if (!outcomes.front().measurement) {
      return false;
    }
    std::optional<std::size_t> winner;
    for (std::size_t index = 1; index < outcomes.size(); ++index) {
      const Gain& gain = outcomes[index].gain;
      if (helps(outcomes[index]) && gain.low > 1.03 * outcomes.front().gain.measured &&
          gain.measured > outcomes.front().gain.high &&
          (!winner || gain.measured > outcomes[*winner].gain.measured)) {
        winner = index;
      }
    }
    if (winner) {
      best_->outcome = outcomes[*winner];
      best_->steps.push_back(steps[*winner - 1]);
    }
    return winner.has_value();
  }

  Result* result_;
  Catalog* catalog_;
  Advice* advice_;
  // As the sweep measured the baseline.
  Analysis first_;
  TrialRunner runner_;
  int threads_ = 1;
  bool threads_matter_ = true;
  std::optional<Tried> best_;
  // If more readers helped. Every part of the advice then names that number of workers.
  std::optional<Idea> readers_;
  // The fix that saves most CPU time, and the trial with the most threads.
  std::optional<Tried> thriftiest_;
  std::optional<Analysis> crowded_;
};

}  // namespace

std::optional<std::size_t> point_to_advise_on(const Result& result) {
  const std::vector<std::size_t> best = best_by_workload(result);
  if (best.empty()) {
    return std::nullopt;
  }
  return lowest_rate_among(best, result);
}

void give_advice(Config config, const PlannedPoint& point, std::size_t index,
                 const Request& request, Result& result, Supervisor& supervisor, Catalog& catalog) {
  config.sweep = point.choices;
  if (result.dataset.path) {
    config.dataset_path = {point.spec.environment.dataset_path, true, "the dataset"};
  }
  Advisor advisor(config, point, index, result, supervisor, catalog);
  // Do this first, or the trials could use up the disk's burst credit unnoticed.
  if (request.sustained_seconds) {
    advisor.read_for(*request.sustained_seconds);
  }
  advisor.try_fixes();
  advisor.combine();
  advisor.size_machine(request);
  if (advisor.was_interrupted()) {
    throw Error(ErrorKind::interrupted, "interrupted");
  }
}

}  // namespace funnel::advise
