#include "experiment/sweep/sweep_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "core/spec/lanes.hpp"
#include "experiment/sweep/budget_search.hpp"
#include "results/result/recording.hpp"
#include "results/result/warnings.hpp"

namespace funnel {

namespace {

// A point's share of the time that is not spent measuring, as a first guess.
constexpr double kSetUpSeconds = 0.5;

std::string outcome_text(const PointResult& point) {
  if (!point.analysis) {
    return "failed";
  }
  const Throughput& latest = point.runs.empty() ? point.analysis->measured : point.runs.back();
  return rate_text(latest.items_per_second) + " " + point.analysis->unit() +
         (point.analysis->rate_is_emulated() ? " (emulated)" : "");
}

// The result cannot tell that before its first point.
ThreadsAre threads_at(const PointSpec& spec, const Result& result) {
  if (spec.loads_server()) {
    return ThreadsAre::in_flight;
  }
  const bool is_cpu_model = !spec.stages.empty() && spec.stages.front().is_batch() &&
                            spec.stages.front().traits.resource == FUNNEL_RESOURCE_CPU;
  return is_cpu_model ? ThreadsAre::inner : threads_in(result);
}

PointFailure failure_of(const Error& error) {
  return {error.attributed(), error.stage(), error.kind() == ErrorKind::out_of_memory};
}

}  // namespace

SweepRunner::SweepRunner(const Plan& plan, Result& result, ResultOutput& output, Target& target)
    : plan_(&plan),
      result_(&result),
      output_(&output),
      target_(&target),
      stored_runs_(plan.points.size()),
      runs_(plan.points.size()),
      progress_(0, plan.points.front().spec.environment.measure.max_seconds + kSetUpSeconds) {
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    if (const PointResult& point = result.points[index]; point.analysis) {
      stored_runs_[index] = std::max<std::size_t>(point.runs.size(), 1);
      has_measured_ = true;
    }
  }
}

void SweepRunner::run(std::optional<double> budget_seconds) {
  if (budget_seconds) {
    progress_.leave_out_counts();
    run_within(*budget_seconds);
  } else {
    run_all();
  }
}

void SweepRunner::run_all() {
  const auto repeat = static_cast<std::size_t>(result_->repeat);
  for (const std::size_t stored : stored_runs_) {
    progress_.add_units(repeat - std::min(stored, repeat));
  }
  for (std::size_t run = 0; run < repeat; ++run) {
    // A new process has a new layout of memory, which is part of what differs between runs.
    target_->dismiss();
    for (std::size_t index = 0; index < plan_->points.size(); ++index) {
      if (run >= stored_runs_[index]) {
        measure_point(index, run);
        output_->save(*result_);
      }
    }
  }
  // Repeats have taken the points in turn already.
  if (result_->repeat == 1 && target_->can_interleave()) {
    settle_close_points(std::nullopt);
  }
}

void SweepRunner::run_within(double seconds) {
  // Shares of the budget.
  constexpr double kForProbes = 0.35;
  constexpr double kForClosePoints = 0.2;
  const double end = wall_seconds() + seconds;
  const double usual = plan_->points.front().spec.environment.measure.max_seconds;
  const double shortest = std::min(usual, 0.2);
  std::vector<const PointSpec*> specs;
  for (const PlannedPoint& planned : plan_->points) {
    const std::size_t index = specs.size();
    specs.push_back(&planned.spec);
    if (index == result_->points.size()) {
      result_->points.push_back({.params = planned.params, .workload = planned.workload});
    }
    result_->points[index].failure.reset();
    if (planned.failure) {
      result_->points[index].failure = failure_of(*planned.failure);
    }
  }
  BudgetSearch search(specs, *result_);
  for (std::size_t index = 0; index < specs.size(); ++index) {
    // A stored point may have had only a short first timing.
    if (std::exchange(stored_runs_[index], 0) > 0) {
      search.learn(index, true);
    }
  }
  double set_up = std::min(kSetUpSeconds, usual);
  std::size_t steps = 0;
  const auto step = [&](std::size_t point, double most, bool is_probe) {
    most_seconds_ = std::clamp(most, shortest, usual);
    const double start = wall_seconds();
    // As many as the time that is left allows, for the progress bar.
    progress_.set_units(
        steps + 1 +
        static_cast<std::size_t>(std::max(0.0, end - start - usual) / (usual + set_up)));
    ++steps;
    measure_point(point, 0);
    search.learn(point, is_probe && most_seconds_ < usual);
    output_->save(*result_);
    set_up = (set_up + std::max(0.0, wall_seconds() - start - most_seconds_)) / 2;
  };
  const auto left = [&] { return end - wall_seconds() - set_up; };

  const double probes_end = wall_seconds() + (kForProbes * seconds);
  for (std::vector<std::size_t> probes = search.probes(); !probes.empty();
       probes = search.probes()) {
    if (steps > 0 && left() < shortest) {
      result_->run_warnings.push_back(
          {kBudgetShort,
           fmt::format("The budget ran out with {} still needed to time every stage's settings, so "
                       "some points have no prediction, and the best may be among them.",
                       counted(static_cast<double>(probes.size()), "point"))});
      return;
    }
    step(probes.front(),
         ((probes_end - wall_seconds()) / static_cast<double>(probes.size())) - set_up, true);
  }
  std::optional<std::size_t> next = search.most_promising();
  for (; next && left() - (kForClosePoints * seconds) >= shortest; next = search.most_promising()) {
    step(*next, (left() - (kForClosePoints * seconds)) / 3, false);
  }
  settle_close_points(left());
}

void SweepRunner::settle_close_points(std::optional<double> seconds) {
  std::vector<std::vector<std::size_t>> heats;
  for (const std::vector<Candidate>& workload : workloads_of(*result_)) {
    if (const std::vector<Candidate> contenders = contenders_of(workload);
        !contenders.empty() && !is_settled(workload)) {
      progress_.add_units(heats.emplace_back(affordable(contenders)).size());
    }
  }
  std::size_t points = 0;
  for (const std::vector<std::size_t>& heat : heats) {
    points += heat.size();
  }
  if (seconds && points > 0) {
    const double usual = plan_->points.front().spec.environment.measure.max_seconds;
    most_seconds_ = (*seconds / static_cast<double>(points)) - std::min(kSetUpSeconds, usual / 4);
    if (most_seconds_ < usual / 4) {
      result_->run_warnings.push_back({"best_unconfirmed",
                                       "The budget left no time to measure the close points again, "
                                       "together, so drift may have decided the best."});
      return;
    }
  }
  for (const std::vector<std::size_t>& heat : heats) {
    measure_again(heat);
    output_->save(*result_);
  }
}

// An earlier run settled it, and nothing has been measured since.
bool SweepRunner::is_settled(const std::vector<Candidate>& workload) const {
  return std::ranges::none_of(
             workload,
             [this](const Candidate& one) { return measured_now_.contains(one.point); }) &&
         std::ranges::any_of(workload, [this](const Candidate& one) {
           return !result_->points[one.point].interleaved_with.empty();
         });
}

void SweepRunner::measure_point(std::size_t index, std::size_t run) {
  const PlannedPoint& planned = plan_->points[index];
  const std::string which_run =
      result_->repeat > 1 ? fmt::format("run {} of {}", run + 1, result_->repeat) : "";
  const std::string settings = params_text(
      has_images(planned.spec) ? planned.params : telling_params(planned.params, *result_),
      threads_at(planned.spec, *result_));
  progress_.start_step(
      (which_run.empty() ? "" : which_run + ", ") + (settings.empty() ? "as it is" : settings), 1);
  if (run > 0 && result_->points[index].failure) {
    progress_.finish_step("left out, since it failed");
    return;
  }
  std::optional<Error> failure = planned.failure;
  try {
    if (!failure) {
      runs_[index].push_back(measure({index}, run).front());
    }
  } catch (const Error& error) {
    if (target_->ends_sweep(error, has_measured_)) {
      throw;
    }
    failure = error;
  }
  has_measured_ = true;
  measured_now_.insert(index);
  if (index == result_->points.size()) {
    result_->points.push_back({.params = planned.params, .workload = planned.workload});
  }
  PointResult& point = result_->points[index];
  if (failure) {
    point.analysis.reset();
    point.forecast.reset();
    point.failure = failure_of(*failure);
    point.failure->message += run > 0 ? " (in " + which_run + ")" : "";
  } else {
    record(*result_, index, runs_[index], stored_runs_[index]);
    point.interleaved_with.clear();
    target_->describe(index, point);
  }
  if (std::cmp_equal(run + 1, result_->repeat)) {
    runs_[index].clear();
  }
  progress_.finish_step(outcome_text(point));
}

void SweepRunner::measure_again(const std::vector<std::size_t>& contenders) {
  const auto doubt = [&](const std::string& cause) {
    result_->run_warnings.push_back(
        {"best_unconfirmed",
         fmt::format("Drift may have decided the best of the points close to {}: {}.",
                     point_text(plan_->points[contenders.front()].params, *result_), cause)});
  };
  progress_.start_step(fmt::format("{} close points again, interleaved", contenders.size()),
                       contenders.size());
  try {
    const std::vector<Measurement> measurements = measure(contenders, 0);
    for (std::size_t place = 0; place < contenders.size(); ++place) {
      record(*result_, contenders[place], {&measurements[place], 1});
      std::vector<std::size_t>& others = result_->points[contenders[place]].interleaved_with;
      others = contenders;
      std::erase(others, contenders[place]);
    }
    progress_.finish_step("done");
    const std::vector<std::size_t> best = best_by_workload(*result_);
    if (std::ranges::find_first_of(contenders, best) == contenders.end()) {
      doubt("the contenders all slowed down when measured again");
    }
  } catch (const Error& error) {
    if (stops_early(error)) {
      throw;
    }
    doubt("they could not be measured together (" + error.attributed() + ")");
    progress_.finish_step("failed");
  }
}

// Contenders are all in memory at once. Two always take part; more, while their batches fit.
std::vector<std::size_t> SweepRunner::affordable(const std::vector<Candidate>& contenders) const {
  constexpr std::size_t kMostContenders = 4;
  constexpr std::uint64_t kBatchBudget = 1'000'000'000;
  std::vector<std::size_t> chosen;
  std::uint64_t bytes = 0;
  for (const Candidate& contender : contenders) {
    const std::uint64_t needed = pooled_bytes(plan_->points[contender.point].spec);
    if (chosen.size() < 2 || (chosen.size() < kMostContenders && bytes + needed <= kBatchBudget)) {
      chosen.push_back(contender.point);
      bytes += needed;
    }
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<Measurement> SweepRunner::measure(const std::vector<std::size_t>& points,
                                              std::size_t run) {
  std::vector<Assignment> assignments;
  assignments.reserve(points.size());
  for (const std::size_t point : points) {
    assignments.push_back({point, run, most_seconds_, !result_->dataset.item_times});
  }
  return target_->measure(assignments,
                          [this](const std::string& activity) { progress_.tick(activity); });
}

}  // namespace funnel
