#include "experiment/advice/pipeline_trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/repeats.hpp"
#include "experiment/advice/gain.hpp"
#include "results/result/recording.hpp"

namespace funnel::advise {

namespace {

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

Config for_point(Config config, const PlannedPoint& point, const Result& result) {
  config.sweep = point.choices;
  if (result.dataset.path) {
    config.dataset_path = {point.spec.environment.dataset_path, true, "the dataset"};
  }
  return config;
}

// Null unless that fix helped by itself.
const Outcome* helpful(const std::string& id, const Outcomes& outcomes) {
  const auto found = std::ranges::find_if(outcomes, [&id](const Outcome& one) {
    return one.steps.size() == 1 && one.steps.front().id == id && one.helps();
  });
  return found == outcomes.end() ? nullptr : &*found;
}

// Where the GPU is fed already, a fix can still make a smaller machine do.
const Outcome* thriftiest(const Outcomes& outcomes) {
  const Outcome* found = nullptr;
  for (const Outcome& one : outcomes) {
    if (!one.steps.empty() && one.gain && one.gain->verdict != "hurts" &&
        one.gain->cpu_share < (found == nullptr ? kNotableCpuShare : found->gain->cpu_share)) {
      found = &one;
    }
  }
  return found;
}

}  // namespace

PipelineTrials::PipelineTrials(const Config& config, const PlannedPoint& point,
                               const Request& request, Result& result, Supervisor& supervisor,
                               Catalog& catalog)
    : request_(request),
      result_(&result),
      catalog_(&catalog),
      advice_(&*result.advice),
      first_(*result.points[advice_->point].analysis),
      runner_(for_point(config, point, result), point.spec, first_, result, supervisor, catalog),
      threads_(result.points[advice_->point].axis("threads")),
      threads_matter_(std::ranges::any_of(point.spec.stages, [this](const StageSpec& stage) {
        return stage.is_batch() ? stage.traits.resource == FUNNEL_RESOURCE_CPU
                                : stage.workers == threads_;
      })) {}

Situation PipelineTrials::situation_of(const PointSpec& spec, const Analysis& analysis,
                                       int threads) {
  Situation situation{&spec,   &analysis,       {},
                      threads, threads_matter_, result_->machine.usable_cores};
  situation.dataset = result_->dataset;
  situation.threads_are = threads_in(*result_);
  situation.source = &runner_.samples().source();
  for (const StageSpec& stage : spec.stages) {
    situation.descriptors.push_back(&*catalog_->backend(stage.stage, stage.backend).descriptor);
  }
  return situation;
}

void PipelineTrials::read_for(double seconds) {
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
    Outcome again;
    runner_.run(std::array{&again}, "the baseline again");
    first_ = again.measurement ? again.analysis : first_;
  }
}

std::vector<Idea> PipelineTrials::ideas() {
  // Do this first, or the trials could use up the disk's burst credit unnoticed.
  if (request_.sustained_seconds) {
    read_for(*request_.sustained_seconds);
  }
  const Situation situation = situation_of(runner_.baseline(), first_, threads_);
  if (const std::optional<Warning> warning = nested_pools(situation)) {
    result_->run_warnings.push_back(*warning);
  }
  return ideas_for(situation);
}

std::vector<Change> PipelineTrials::other_changes() {
  std::vector<Change> changes;
  if (first_.bottleneck.stage != kCollate) {
    changes.push_back({.replayed = first_.bottleneck.stage});
  }
  for (const int count : thread_counts(result_->machine.usable_cores)) {
    if (threads_matter_ && count != threads_) {
      changes.push_back({.settings = {{"threads", std::to_string(count)}}});
    }
  }
  return changes;
}

// Whether the fix targets the bottleneck that remains after the best fix.
bool PipelineTrials::could_add_to(const Outcome& best, const Idea& idea,
                                  const Outcomes& all) const {
  const std::string& id = idea.fix.id;
  const Limit& tightest = best.analysis.limits.front();
  if (best.analysis.stages[tightest.largest_user(best.analysis.stages)].record.batch) {
    return idea.is_for_model && id != "fewer_threads";
  }
  if (tightest.resource != "cpu" && (id == "more_readers" || id == "pack_shards")) {
    return true;
  }
  return helpful(id, all) != nullptr ||
         (id == "more_threads" && tightest.kind == LimitKind::lane) ||
         (idea.fix.changes == "pixels" && tightest.resource == "cpu" &&
          first_.limits.front().resource != "cpu");
}

std::vector<Idea> PipelineTrials::additions(const Outcome& best, const Outcomes& all) {
  const int threads = thread_count_in(best.change).value_or(threads_);
  std::vector<Idea> ideas = ideas_for(situation_of(best.spec, best.analysis, threads));
  std::erase_if(ideas,
                [&](const Idea& idea) { return !idea.change || !could_add_to(best, idea, all); });
  // Every part of the advice names the same number of readers.
  for (Idea& idea : ideas) {
    if (const Outcome* readers = helpful("more_readers", all);
        readers != nullptr && idea.fix.id == "more_readers") {
      idea = {readers->steps.front(), readers->change};
    }
  }
  return ideas;
}

bool PipelineTrials::run_again(Outcome& outcome) {
  // Each takes about as long as the baseline's own point.
  constexpr int kMostReruns = 2;
  if (!outcome.gain || outcome.gain->verdict != "unclear" || outcome.gain->measured < 1.1 ||
      reruns_++ >= kMostReruns) {
    return false;
  }
  runner_.run(std::array{&outcome}, "settling " + outcome.steps.back().id);
  return true;
}

std::string PipelineTrials::sample_remark(const Outcome& outcome) {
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
    remark += " The sample lay on other storage than the dataset, which may account for the gain.";
  }
  return remark;
}

void PipelineTrials::add_remarks(const Outcome& outcome, Fix& fix) {
  if (outcome.change.data.is_set()) {
    fix.remark += (fix.remark.empty() ? "" : " ") + sample_remark(outcome);
  }
  // Work that no trial runs stays as it is, and weighs more once the rest is cheaper.
  if (first_.loader_is_partial() && outcome.gain->cpu_share < kNotableCpuShare) {
    fix.remark += fix.remark.empty() ? "" : " ";
    fix.remark += "Your loader also does work that was not measured, so expect a smaller gain.";
  }
}

void PipelineTrials::note_proof(const Outcomes& outcomes) {
  for (const Outcome& outcome : outcomes) {
    if (!outcome.change.replayed.empty() && outcome.gain) {
      advice_->proof = {outcome.change.replayed, *outcome.gain};
    } else if (!outcome.change.replayed.empty() && !outcome.error.empty()) {
      result_->run_warnings.push_back(
          {"proof_failed", "The slowest stage could not be replayed: " + outcome.error});
    }
  }
}

const Analysis* PipelineTrials::note_threads(const Outcomes& outcomes) {
  const Analysis* crowded = nullptr;
  std::vector<ThreadTrial> trials{{threads_}};
  for (const Outcome& outcome : outcomes) {
    const int count = thread_count_in(outcome.change).value_or(0);
    if (count > 0 && outcome.gain && outcome.steps.size() < 2) {
      if (count > std::ranges::max(trials, {}, &ThreadTrial::threads).threads) {
        crowded = &outcome.analysis;
      }
      trials.push_back({count, outcome.gain});
    }
  }
  if (trials.size() > 1) {
    advice_->sizing.thread_steps = thread_steps_of(trials);
    advice_->sizing.threads_enough = threads_enough(advice_->sizing.thread_steps);
    advice_->sizing.threads_are_inner = computes_in_model(first_);
  }
  return crowded;
}

void PipelineTrials::use_baseline_of_trials() {
  if (runner_.baseline_runs().empty()) {
    return;
  }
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

void PipelineTrials::finish(const Outcomes& outcomes, const Outcome* best) {
  note_proof(outcomes);
  for (Fix& fix : advice_->fixes) {
    if (const Outcome* outcome = helpful(fix.id, outcomes)) {
      add_remarks(*outcome, fix);
    }
  }
  for (Fix& step : best == nullptr ? std::span<Fix>() : advice_->combination->steps) {
    // One copy of the data serves them all.
    if (step.id == "pre_resize" || step.id == "pack_shards" || step.id == "baseline_jpeg") {
      const PrepareSource& source = runner_.samples().source();
      step.code = prepare_command_text(source, best->change.data);
      step.config = "--data " + shell_word(prepared_name(source, best->change.data));
    }
  }
  use_baseline_of_trials();
  const Outcome* readers = helpful("more_readers", outcomes);
  add_sizing(
      *result_, runner_,
      {.fixes = best == nullptr ? thriftiest(outcomes) : best,
       .crowded = note_threads(outcomes),
       .readers = readers == nullptr ? 0 : std::stoi(readers->change.settings.begin()->second),
       .sizes_partial_model = request_.size_anyway},
      request_.layout);
}

}  // namespace funnel::advise
