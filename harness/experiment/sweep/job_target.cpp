#include "experiment/sweep/job_target.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/progress.hpp"

namespace funnel {

namespace {

Params swept_params(const ScriptPlan& plan) {
  Params params;
  for (const auto& [name, value] : plan.arguments) {
    params[name == "num_workers" ? "threads" : name] = value;
  }
  return params;
}

}  // namespace

JobTarget::JobTarget(std::vector<ScriptPlan> plans)
    : plans_(std::move(plans)), points_(plans_.size()) {}

Plan JobTarget::plan() const {
  Plan plan;
  for (const ScriptPlan& one : plans_) {
    PlannedPoint& point = plan.points.emplace_back(PlannedPoint{.params = swept_params(one)});
    point.spec.environment.measure.max_seconds = one.least_seconds + (2 * one.alone_seconds);
  }
  return plan;
}

void JobTarget::leave_behind(const std::vector<std::string>& leftovers) {
  for (ScriptPlan& plan : plans_) {
    plan.leftovers = leftovers;
  }
}

void JobTarget::get_ready(Result& result) {
  const int runs = static_cast<int>(plans_.size()) * result.repeat;
  most_starts_ = 2 * runs;
  if (plans_.front().goes_on) {
    most_starts_ = runs == 1 ? kMostStartsForAdvice : most_starts_ + kMostStartsForAdvice;
  }
  tell_user(fmt::format(
      "Funnel will start the script at most {} times, and stop it early. {}", most_starts_,
      plans_.front().in_place ? "It really writes its files, such as checkpoints and logs."
                              : "What it writes is dropped, so your files stay as they are."));
}

ScriptStart* JobTarget::running(std::size_t index) {
  return start_ && start_->is_running() && started_point_ == index ? &*start_ : nullptr;
}

ScriptStart& JobTarget::start(const ScriptPlan& plan, const std::string& purpose) {
  dismiss();
  throw_if_interrupted();
  tell_user(fmt::format("Start {}: {}", ++starts_, purpose));
  return start_.emplace(plan, folder_.path() / fmt::format("start-{}", starts_));
}

ScriptStart& JobTarget::start(std::size_t index, const std::string& purpose) {
  started_point_ = index;
  return start(plans_[index], purpose);
}

ScriptPoint JobTarget::measure_point(std::size_t index) {
  const std::string settings = params_text(swept_params(plans_[index]), ThreadsAre::num_workers);
  const ScriptRun together =
      start(index, settings.empty() ? "the script as it is" : settings).measure();
  ScriptPoint point = script_point(together, together);
  if (!point.loop().has_loader() || std::ranges::none_of(together.ranks, [](const LoopRecord& one) {
        return one.is_cut_short && !(one.loader_alone && one.step_alone);
      })) {
    return point;
  }
  ScriptPlan brief = plans_[index];
  brief.least_seconds = brief.most_seconds = 0;
  return script_point(together,
                      start(brief, "the same, for its loader and its step alone").measure());
}

std::vector<Measurement> JobTarget::measure(std::span<const Assignment> assignments,
                                            const Tick& /*tick*/) {
  if (no_loop_) {
    throw NoLoop(*no_loop_);
  }
  const std::size_t index = assignments.front().point;
  try {
    points_[index] = measure_point(index);
  } catch (const Error& error) {
    if (const auto* none = dynamic_cast<const NoLoop*>(&error); none != nullptr && starts_ == 1) {
      no_loop_ = *none;
    }
    dismiss();
    throw;
  }
  if (!plans_[index].goes_on) {
    dismiss();
  }
  return {points_[index].measurement};
}

void JobTarget::describe(std::size_t index, PointResult& point) const {
  const LoopRecord& record = points_[index].record;
  if (record.workers && points_[index].loop().workers) {
    point.params["threads"] = std::int64_t{*record.workers};
  }
  if (record.batch_size > 0) {
    point.params["batch_size"] = std::int64_t{record.batch_size};
  }
  point.analysis->script = points_[index].script;
}

bool JobTarget::ends_sweep(const Error& error, bool /*has_measured*/) const {
  return error.kind() != ErrorKind::failed && error.kind() != ErrorKind::out_of_memory;
}

void JobTarget::dismiss() {
  if (start_) {
    start_->stop();
  }
  start_.reset();
}

}  // namespace funnel
