#include "targets/job/script/script_start.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/json.hpp"
#include "base/progress.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "system/machine/descendants.hpp"
#include "system/machine/machine.hpp"
#include "targets/job/profile/deadline.hpp"
#include "targets/job/profile/recorded_steps.hpp"

namespace funnel {

namespace {

std::string no_loop_text(const ScriptPlan& plan, const ScriptProfile& profile) {
  if (!plan.loop.empty() && !profile.loaders.empty()) {
    std::set<std::string> lines;
    for (const auto& [key, loader] : profile.loaders) {
      lines.insert(loader.line);
    }
    return fmt::format("The script has no loop at {}. It has them at {}.", plan.loop,
                       listed({lines.begin(), lines.end()}));
  }
  return fmt::format(
      "Funnel saw no loop in the script. {} funnel watch -- COMMAND still names its costly "
      "functions.",
      profile.has_reported ? "If it has one, call funnel_bench.step() at each step." : kProbeNeeds);
}

std::map<std::string, std::string> variables_for(const Profiler& profiler,
                                                 const ControlFolder& control) {
  std::map<std::string, std::string> variables = profiler.variables();
  variables["FUNNEL_PROBE_TRIAL"] = control.folder();
  return variables;
}

}  // namespace

ScriptStart::ScriptStart(ScriptPlan plan, const std::filesystem::path& folder)
    : plan_(std::move(plan)),
      control_(folder, plan_),
      process_(plan_, variables_for(profiler_, control_), control_.log()) {}

void ScriptStart::wait_a_moment() {
  constexpr double kSecondsBetweenLooks = 0.2;
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  status_ = process_.exit_status();
  if (run_ && (status_ || run_->cpu_seconds.empty() ||
               wall_seconds() > run_->cpu_seconds.rbegin()->first + kSecondsBetweenLooks)) {
    run_->cpu_seconds[wall_seconds()] = descendants_cpu_seconds();
    profiler_.follow(process_.pids());
  }
}

bool ScriptStart::await_replies(double deadline) {
  constexpr double kSecondsBeforeHint = 30;
  auto progress = control_.progress();
  double since = wall_seconds();
  bool may_hint = !loop_began_;
  for (wait_a_moment();
       !status_ && !is_interrupted() && control_.refusal().empty() && wall_seconds() < deadline;
       wait_a_moment()) {
    if (const auto now = control_.progress(); std::exchange(progress, now) != now) {
      since = wall_seconds();
      loop_began_ = loop_began_.value_or(since);
      may_hint = false;
    } else if (wall_seconds() - since > plan_.loop_timeout_seconds) {
      give_up();
    } else if (wall_seconds() - since > kSecondsBeforeHint && std::exchange(may_hint, false)) {
      tell_user(fmt::format(
          "Waiting up to {:g} s for the script's loop. Ctrl-C stops it. Its output is in {}",
          plan_.loop_timeout_seconds, control_.log().string()));
    }
    if (control_.has_all_replies()) {
      return true;
    }
  }
  stop();
  throw_if_interrupted();
  throw_if_it_failed();
  return false;
}

void ScriptStart::give_up() {
  is_stopped_ = true;
  process_.end();
  process_.show_last_output();
  throw NoLoop(fmt::format(
      "Stopped after {:g} s without a batch. {} If it only needs longer, raise --loop-timeout.",
      plan_.loop_timeout_seconds,
      control_.has_begun() ? "The script took a few from a loader, and then no more."
                           : no_loop_text(plan_, profiler_.finish())));
}

void ScriptStart::throw_if_it_failed() {
  const std::string refusal = control_.refusal();
  if (status_.value_or(0) == 0 && refusal.empty()) {
    return;
  }
  const bool has_raised = refusal.empty() || refusal.ends_with("with this setting.");
  const std::string output = has_raised ? process_.show_last_output() : "";
  const std::string text =
      refusal.empty() ? fmt::format("The script ended with status {}.", status_.value_or(0))
                      : refusal;
  if (!control_.has_begun() && refusal.empty()) {
    throw NoLoop(text);
  }
  throw Error(
      mentions_any(output, {"out of memory"}) ? ErrorKind::out_of_memory : ErrorKind::failed, text);
}

ScriptRun ScriptStart::measure() {
  run_ = {.usable_cores = read_machine().usable_cores, .model_rate = plan_.model_rate};
  control_.give(order_to_measure(plan_));
  await_replies(kNever);
  ScriptRun run = *std::exchange(run_, std::nullopt);
  run.cpu_seconds[wall_seconds()] = descendants_cpu_seconds();
  run.load = meter_.read();
  run.profile = is_stopped_ ? profiler_.finish() : profiler_.cut_off();
  std::ranges::transform(control_.replies(), std::back_inserter(run.ranks), loop_record);
  if (run.ranks.empty()) {
    throw NoLoop(no_loop_text(plan_, run.profile));
  }
  // It replied as it was ending.
  if (std::ranges::any_of(run.ranks, &LoopRecord::is_cut_short) && !is_stopped_) {
    ask({{"kind", "stop"}});
  }
  if (plan_.model_rate == 0 && plan_.most_seconds > 0 && !is_stopped_) {
    run.profile.recorded = record_steps();
  }
  if (plan_.model_rate > 0) {
    for (auto& [key, loader] : run.profile.loaders) {
      std::erase_if(loader.stacks, [](const auto& entry) { return entry.first.phase == "step"; });
    }
  }
  return run;
}

std::map<int, RecordedSteps> ScriptStart::record_steps() {
  constexpr int kSteps = 4;
  try {
    ask({{"kind", "record"}, {"steps", kSteps}, {"seconds", plan_.least_seconds / 2}});
  } catch (const Error& error) {
    // What has been measured stands, whatever the script does afterwards.
    if (error.kind() != ErrorKind::failed && error.kind() != ErrorKind::out_of_memory) {
      throw;
    }
  }
  std::map<int, RecordedSteps> recorded = recorded_steps_in(control_.folder());
  if (!recorded.empty() && !recorded.begin()->second.trace) {
    tell_user(no_steps_text(recorded));
  }
  return recorded;
}

std::vector<Json> ScriptStart::ask(const Json& order, double deadline) {
  control_.give(order);
  std::vector<Json> replies = await_replies(deadline) ? control_.replies() : std::vector<Json>{};
  if (std::ranges::any_of(replies, [](const Json& reply) { return reply.contains("error"); })) {
    process_.show_last_output();
  }
  return replies;
}

void ScriptStart::stop() {
  constexpr double kMostSeconds = 30;
  if (std::exchange(is_stopped_, true)) {
    return;
  }
  // With protected files there is nothing to finish.
  if (plan_.in_place) {
    control_.has_all_replies() ? control_.give({{"kind", "stop"}}) : control_.cancel();
    for (Deadline deadline(kMostSeconds);
         !process_.exit_status() && !control_.have_all_stopped() && !deadline.has_passed();) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  process_.end();
}

}  // namespace funnel
