#include "experiment/advice/trial_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/interrupt.hpp"
#include "core/analysis/repeats.hpp"
#include "core/spec/lanes.hpp"
#include "experiment/advice/gain.hpp"
#include "experiment/advice/ideas.hpp"

namespace funnel::advise {

namespace {

// The share of a point's time that a trial gets.
constexpr double kTrialShare = 0.6;

PointSpec for_trial(PointSpec spec) {
  MeasureSettings& measure = spec.environment.measure;
  measure.max_seconds *= kTrialShare;
  measure.extend = false;
  measure.least_rounds = static_cast<int>(kRoundsForInterval);
  return spec;
}

}  // namespace

TrialRunner::TrialRunner(Config config, PointSpec baseline, const Analysis& analysis,
                         const Result& result, Supervisor& supervisor, Catalog& catalog)
    : config_(std::move(config)),
      baseline_(std::move(baseline)),
      result_(&result),
      supervisor_(&supervisor),
      catalog_(&catalog),
      samples_(PrepareSource(baseline_, analysis)),
      progress_(0, kTrialShare * baseline_.environment.measure.max_seconds + 0.5) {
  progress_.leave_out_counts();
  progress_.log_time_left();
}

bool TrialRunner::fits_in_memory(double bytes) const {
  return bytes <= 0.8 * static_cast<double>(result_->machine.available_bytes);
}

PointSpec TrialRunner::plan(const Config& config) {
  PlannedPoint point =
      make_plan(config, baseline_.environment, *supervisor_, *catalog_).points.front();
  if (point.failure) {
    throw Error(*point.failure);
  }
  return point.spec;
}

PointSpec TrialRunner::plan(Change change) {
  std::optional<Setting> sample_path;
  if (change.data.is_set()) {
    // Stop the supervisor's child first, or it would kill funnel-prepare as an orphan.
    supervisor_->dismiss();
    const Sample& sample = samples_.get(change.data);
    if (change.data.shorter_side > 0 && !sample.any_resized) {
      throw Error(ErrorKind::failed, "no image of the sample is larger than that.");
    }
    sample_path = {sample.folder, true, "the sample"};
    // A sample always fits in memory, but must be read as the whole would be.
    const StageSpec& source = baseline_.stages.front();
    const auto cache = source.params.find("cache");
    if (cache != source.params.end() && cache->second == Value("auto") &&
        !fits_in_memory(sample.whole_bytes)) {
      change.settings[source.name + ".cache"] = "cold";
    }
  }
  Config config = changed(config_, change);
  config.dataset_path = sample_path ? sample_path : config.dataset_path;
  if (sample_path) {
    const std::string& source = baseline_.stages.front().name;
    for (const auto& setting : samples_.source().settings) {
      std::ranges::find(config.pipeline, source, &Entry::name)->settings.erase(setting.first);
      std::erase_if(config.sweep,
                    [&](const Axis& axis) { return axis.key == source + '.' + setting.first; });
    }
  }
  PointSpec spec = plan(config);
  for (StageSpec& stage : spec.stages) {
    stage.replayed = stage.name == change.replayed;
  }
  return for_trial(spec);
}

void TrialRunner::measure_together(std::span<Outcome* const> group, const Tick& tick) {
  std::vector<PointSpec> specs{for_trial(baseline_)};
  specs.front().environment.measure.survey = baseline_runs_.empty();
  // Other items for each group.
  specs.front().environment.measure.seed += baseline_runs_.size();
  for (const Outcome* outcome : group) {
    specs.push_back(outcome->spec);
    specs.back().environment.measure.seed = specs.front().environment.measure.seed;
  }
  if (baseline_runs_.empty()) {
    double workers = 0;
    for (const PointSpec& spec : specs) {
      workers += spec.lanes.front().workers;
    }
    first_baseline_share_ = baseline_.lanes.front().workers / workers;
  }
  const std::vector<Measurement> measurements = supervisor_->measure(specs, tick);
  const Hardware hardware{result_->machine.usable_cores, result_->machine.affinity_cpus};
  const Analysis base = analyse(baseline_runs_.emplace_back(measurements.front()), hardware);
  for (std::size_t place = 0; place < group.size(); ++place) {
    Outcome& outcome = *group[place];
    const Measurement& fresh = measurements[place + 1];
    outcome.measurement =
        outcome.measurement ? joined(std::array{*outcome.measurement, fresh}) : fresh;
    outcome.rounds = outcome.measurement->rounds;
    std::ranges::copy(measurements.front().rounds, std::back_inserter(outcome.base_rounds));
    outcome.analysis = analyse(*outcome.measurement, hardware);
    outcome.gain = gain_of(outcome.base_rounds, base, outcome.rounds, outcome.analysis);
  }
}

void TrialRunner::measure_or_split(std::span<Outcome* const> group, const std::string& label) {
  const auto count_text = [this] { return fmt::format("{} of {} trials done", done_, planned_); };
  const auto tell = [&](const std::string& activity) {
    progress_.tick(activity.empty() && progress_.is_drawn() ? label + ", " + count_text()
                                                            : activity);
  };
  progress_.start_step(label, group.size());
  try {
    measure_together(group, tell);
    done_ += group.size();
    progress_.finish_step(count_text());
    return;
  } catch (const Error& error) {
    if (stops_early(error)) {
      throw;
    }
    progress_.finish_step("failed");
    if (group.size() == 1) {
      group.front()->error = error.attributed();
      ++done_;
      return;
    }
  }
  progress_.add_units(group.size());
  for (std::size_t place = 0; place < group.size(); ++place) {
    measure_or_split(group.subspan(place, 1), label + ", one by one");
  }
}

// A group is all in memory at once, on the host and on any GPU.
bool TrialRunner::fits_with(std::span<Outcome* const> group, const Outcome& next) const {
  constexpr std::size_t kMostTogether = 4;
  std::uint64_t bytes = pooled_bytes(baseline_) + pooled_bytes(next.spec);
  for (const Outcome* member : group) {
    bytes += pooled_bytes(member->spec);
  }
  return group.empty() ||
         (group.size() < kMostTogether && !has_a_real_model(baseline_) &&
          bytes <= std::min<std::uint64_t>(1'500'000'000, result_->machine.available_bytes / 4));
}

void TrialRunner::run(std::span<Outcome* const> outcomes, const std::string& label) {
  try {
    throw_if_interrupted();
    for (const std::vector<Outcome*>& group : plan_groups(outcomes)) {
      measure_or_split(group, label);
    }
  } catch (const Error& error) {
    if (!stops_early(error)) {
      throw;
    }
    was_interrupted_ = true;
  }
}

std::vector<std::vector<Outcome*>> TrialRunner::plan_groups(std::span<Outcome* const> outcomes) {
  std::vector<std::vector<Outcome*>> groups;
  for (Outcome* one : outcomes) {
    Outcome& outcome = *one;
    try {
      progress_.tick(outcome.change.data.is_set() ? "preparing a sample" : "planning the trials");
      outcome.spec = plan(outcome.change);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) {
        throw;
      }
      outcome.error = error.attributed();
      continue;
    }
    if (groups.empty() || !fits_with(groups.back(), outcome)) {
      groups.emplace_back();
    }
    groups.back().push_back(&outcome);
    progress_.add_units(1);
    ++planned_;
  }
  return groups;
}

Measurement TrialRunner::read_for(double seconds) {
  // Enough to fill a disk's queue, and few enough not to wait for each other's files.
  const auto readers = std::clamp<std::uint64_t>(result_->dataset.info->items / 8, 1, 16);
  const std::string& name = baseline_.stages.front().name;
  Config config = changed(config_, {.settings = {{name + ".cache", "cold"},
                                                 {name + ".threads", std::to_string(readers)}}});
  std::erase_if(config.pipeline, [&name](const Entry& entry) { return entry.name != name; });
  std::erase_if(config.sweep, [&name](const Axis& axis) {
    return axis.key.find('.') != std::string::npos && !axis.key.starts_with(name + ".");
  });
  config.measure.max_seconds = seconds;
  config.measure.extend = false;
  config.measure.precision_percent = 0;
  const PointSpec spec = plan(config);
  const auto units = static_cast<std::size_t>(
      1 + (seconds / (kTrialShare * baseline_.environment.measure.max_seconds + 0.5)));
  progress_.add_units(units);
  progress_.start_step("the sustained read", units);
  const Measurement measurement =
      supervisor_
          ->measure({&spec, 1}, [this](const std::string& activity) { progress_.tick(activity); })
          .front();
  progress_.finish_step("done");
  return measurement;
}

}  // namespace funnel::advise
