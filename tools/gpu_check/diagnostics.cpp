#include "gpu_check/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "gpu_check/idle_context.hpp"
#include "gpu_check/planted.hpp"

namespace funnel::gpu_check {

namespace {

// Watch cannot know, and says so, where a container hides process ids or MIG hides the work.
bool is_excused(const std::string& reason) {
  return reason.find("container") != std::string::npos || reason.find("MIG") != std::string::npos;
}

}  // namespace

Row judge_doctor(const Run& run) {
  const std::string name = "doctor --require gpu";
  if (!run.status) {
    return {name, Outcome::not_run, kOutOfTime};
  }
  if (run.status != 0 || run.results.empty() || run.results.front().at("gpus").empty()) {
    return {name, Outcome::failed, run.status == 0 ? "It listed no GPU." : run.complaint};
  }
  return {name, Outcome::passed};
}

Row judge_watch(const std::string& name, const Run& run, const Expected& expected) {
  if (!run.status) {
    return {name, Outcome::not_run, kOutOfTime};
  }
  if (run.status != 0 || run.results.empty()) {
    // Watch's own verdict comes last on standard error, after any complaint of the command's.
    return {name, Outcome::failed,
            fmt::format("It ended with status {}. -o keeps what it said.", *run.status)};
  }
  const Json& verdict = run.results.front();
  const Json& gpu = verdict.at("gpu");
  const std::string state = gpu.at("state");
  std::string reason = gpu.at("evidence");
  if (gpu.at("next").is_string()) {
    reason += " " + gpu.at("next").get<std::string>();
  }
  if (state == "unknown" && is_excused(reason)) {
    return {name, Outcome::skipped, reason, state};
  }
  if (std::ranges::count(expected.states, state) == 0) {
    return {name, Outcome::failed,
            fmt::format("It should be {}. {}", listed(expected.states, "or"), reason), state};
  }
  if (!expected.bound.empty() && verdict.at("bound") != expected.bound) {
    return {name, Outcome::failed,
            fmt::format("The bound should be {}. {}", expected.bound,
                        verdict.at("summary").get<std::string>()),
            state};
  }
  return {name, Outcome::passed, "", state};
}

Row judge_covered_wait(const std::string& name, const Run& run) {
  // By the clock alone, it waits 75% of the time.
  constexpr double kMostWait = 0.25;
  if (!run.status) {
    return {name, Outcome::not_run, kOutOfTime};
  }
  if (run.status != 0 || run.results.empty() ||
      run.results.front().value("loop", Json()).is_null()) {
    return {name, Outcome::failed, "It saw no loop. " + run.complaint};
  }
  const Json& seen = run.results.front();
  if (seen.contains("gpu") && seen.at("gpu").at("state") == "unknown") {
    return {name, Outcome::skipped, seen.at("gpu").at("evidence")};
  }
  const double wait = seen.at("loop").at("shares").at("data_wait");
  return {name, wait <= kMostWait ? Outcome::passed : Outcome::failed,
          wait <= kMostWait ? "" : "The GPU was busy during that wait, so it is not lost.",
          fmt::format("{:.0f}% data wait", 100 * wait)};
}

std::vector<Row> check_diagnostics(const std::vector<Case>& busy_jobs, Runner& runner,
                                   bool needs_pytorch) {
  if (busy_jobs.empty()) {
    return {};
  }
  std::vector<Row> rows{judge_doctor(runner.run_for_json(
      "funnel doctor", {runner.programs().funnel, "doctor", "--require", "gpu", "--json"}))};
  const auto watch = [&](const std::string& what, const std::vector<std::string>& command,
                         const Expected& expected) {
    const std::string name = "watch " + what;
    rows.push_back(judge_watch(name, runner.run_watched(name, command), expected));
  };
  // The idle ones come first, since a GPU's utilisation lags behind its work.
  watch("watch itself", {runner.programs().funnel, "watch", "--", "sleep", "2"},
        {{"not_used", "libraries_only"}});
  watch("an idle context", {this_program(), kHoldContextArgument}, {{"idle_context"}});
  for (Case job : busy_jobs) {
    // Or it would stop as soon as its rate was known.
    job.config["measure"]["precision_percent"] = 0;
    watch(job.name, runner.command_for(job), {{"computing"}, "gpu"});
  }

  const Programs& programs = runner.programs();
  const std::string script = programs.pytorch_script.parent_path() / "overlap_job.py";
  const std::string watched = "watch a wait that the GPU covers";
  if (const Run look = runner.run_plainly({programs.python, "-B", script, "--check"});
      look.status != 0) {
    rows.push_back(judge_without_answer({watched}, look, needs_pytorch));
    return rows;
  }
  const std::string ran = "run a script whose wait the GPU covers";
  rows.push_back(
      judge_covered_wait(watched, runner.run_watched(watched, {programs.python, "-B", script})));
  rows.push_back(judge_covered_wait(ran, runner.run_script(ran, {programs.python, "-B", script})));
  std::ranges::copy(check_planted(runner), std::back_inserter(rows));
  return rows;
}

}  // namespace funnel::gpu_check
