#include "commands/run/script_sweep.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "planning/config/flag_values.hpp"
#include "planning/config/limits.hpp"
#include "results/result/recording.hpp"
#include "targets/job/script/script_run.hpp"
#include "targets/pipeline/ranks/launcher.hpp"

namespace funnel {

namespace {

void refuse_other_options(const RunOptions& options) {
  const Overrides& given = options.overrides;
  for (const auto& [flag, is_given] : {std::pair{"a config or dataset", options.target.has_value()},
                                       {"--data", given.data.has_value()},
                                       {"--image-size", !given.image_size.empty()},
                                       {"--model", given.model.has_value()},
                                       {"--model-rate", given.model_rate.has_value()},
                                       {"--mode", given.mode.has_value()},
                                       {"--python", given.python.has_value()},
                                       {"--set", !given.set.empty()},
                                       {"--plugin-path", !given.plugin_path.empty()},
                                       {"--budget", options.budget.has_value()},
                                       {"--resume", options.resume},
                                       {"--sustained", options.sustained.has_value()}}) {
    if (is_given) {
      reject(fmt::format(
          "{} does not go with a command after --, since the script is the pipeline.", flag));
    }
  }
  refuse_several_ranks("a script", "Put its launcher after the --");
}

// Each plan, with each of the values.
void sweep_argument(std::vector<ScriptPlan>& plans, const char* argument,
                    const std::vector<std::string>& lists, const std::string& flag, int most) {
  if (lists.empty()) {
    return;
  }
  std::vector<std::int64_t> values;
  for (const std::string& typed : split(join(lists, ","), ',')) {
    const int value = typed == "0" && flag == "--threads" ? 0 : parsed_count(typed, flag, most);
    if (std::ranges::count(values, value) == 0) {
      values.push_back(value);
    }
  }
  for (ScriptPlan& plan : std::exchange(plans, {})) {
    for (const std::int64_t value : values) {
      plan.settings.arguments[argument] = value;
      plans.push_back(plan);
    }
  }
}

std::vector<ScriptPlan> plans_for(const RunOptions& options, double seconds,
                                  const Machine& machine) {
  constexpr double kAloneSeconds = 2;
  refuse_other_options(options);
  const Overrides& given = options.overrides;
  ScriptPlan plan{.command = options.script,
                  .in_place = options.in_place,
                  .loop_timeout_seconds = parsed_number(options.loop_timeout.value_or("180"),
                                                        "--loop-timeout", 0.1, kMaxSeconds),
                  .loop = options.loop.value_or(""),
                  .least_seconds = seconds,
                  .most_seconds = 3 * seconds,
                  .buffer_bytes = static_cast<double>(machine.available_bytes) / 4};
  if (given.max_seconds) {
    plan.least_seconds = plan.most_seconds =
        parsed_number(*given.max_seconds, "--max-seconds", 0.001, kMaxSeconds);
  }
  plan.alone_seconds =
      std::max(std::min(kAloneSeconds, plan.least_seconds / 3), plan.least_seconds / 5);
  std::vector<ScriptPlan> plans{plan};
  sweep_argument(plans, "batch_size", given.batch_size, "--batch-size", kMaxBatchSize);
  sweep_argument(plans, "num_workers", given.threads, "--threads", kMaxThreads);
  return plans;
}

Params swept_params(const ScriptPlan& plan) {
  Params params;
  for (const auto& [name, value] : plan.settings.arguments) {
    params[name == "num_workers" ? "threads" : name] = value;
  }
  return params;
}

}  // namespace

void refuse_script_options(const RunOptions& options) {
  for (const auto& [flag, is_given] : {std::pair{"--loop", options.loop.has_value()},
                                       {"--loop-timeout", options.loop_timeout.has_value()},
                                       {"--in-place", options.in_place}}) {
    if (is_given) {
      reject(fmt::format("{} is for a script, as in: funnel run -- python train.py", flag));
    }
  }
}

ScriptSweep::ScriptSweep(const RunOptions& options, double seconds)
    : result(new_result(options)),
      plans(plans_for(options, seconds, result.machine)),
      runs(plans.size()),
      options_(&options),
      output_(options.output, result.label) {
  catch_interrupts();
  result.config = dump(
      {{"command", options.script}, {"measure", {{"max_seconds", plans.front().most_seconds}}}});
  result.planned_points = plans.size();
  for (ScriptPlan& plan : plans) {
    plan.leftovers = output_.leftovers();
    result.points.push_back({.params = swept_params(plan)});
  }
}

ScriptRun ScriptSweep::start(const ScriptPlan& plan, const std::string& purpose) {
  write_all(STDERR_FILENO, wrapped(fmt::format("Start {}: {}", ++starts_, purpose), 0, 2));
  return run_script(plan);
}

void ScriptSweep::measure(std::size_t index) {
  ScriptPlan plan = plans[index];
  const std::string settings = params_text(swept_params(plan));
  const ScriptRun together = start(plan, settings.empty() ? "the script as it is" : settings);
  ScriptPoint point = script_point(together, together);
  if (!has_stages_alone(together)) {
    // The script or its epoch ended first.
    plan.least_seconds = plan.most_seconds = 0;
    point = script_point(together, start(plan, "the same, for its loader and its step alone"));
  }

  PointResult& target = result.points[index];
  target.params["threads"] = std::int64_t{point.record.workers};
  if (point.record.batch_size > 0) {
    target.params["batch_size"] = std::int64_t{point.record.batch_size};
  }
  runs[index].push_back(point);
  std::vector<Measurement> measurements;
  std::ranges::transform(runs[index], std::back_inserter(measurements), &ScriptPoint::measurement);
  // One run may have had pauses, and another none.
  for (Measurement& measurement : measurements) {
    for (Round& round : measurement.rounds) {
      round.stages.resize(point.measurement.stages.size());
    }
  }
  record(result, index, measurements);
  target.analysis->script = point.script;
}

void ScriptSweep::measure_all() {
  for (int turn = 0; turn < result.repeat; ++turn) {
    for (std::size_t index = 0; index < plans.size(); ++index) {
      try {
        if (!result.points[index].failure) {
          measure(index);
        }
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::failed && error.kind() != ErrorKind::out_of_memory) {
          throw;
        }
        const bool fails_all = starts_ == 1 && dynamic_cast<const NoLoop*>(&error) != nullptr;
        for (PointResult& point :
             std::span(result.points).subspan(index, fails_all ? plans.size() : 1)) {
          point.analysis.reset();
          point.failure = {error.what(), "", error.kind() == ErrorKind::out_of_memory};
        }
      }
      output_.save(result);
    }
  }
}

void ScriptSweep::finish(ResultView view) {
  output_.save(result);
  write_all(STDERR_FILENO, "\n");
  print_result(result, view, *options_, Style::for_descriptor(STDOUT_FILENO));
  say_saved(output_.path(), *options_, false);
}

int ScriptSweep::run(ResultView view, const std::function<void()>& afterwards, int more_starts) {
  write_all(
      STDERR_FILENO,
      wrapped(fmt::format("Funnel will start the script at most {} times, and stop it early. {}",
                          (2 * plans.size() * result.repeat) + more_starts,
                          options_->in_place
                              ? "It really writes its files, such as checkpoints and logs."
                              : "What it writes is dropped, so your files stay as they are.")));
  try {
    measure_all();
    if (afterwards) {
      afterwards();
    }
  } catch (const Error& error) {
    if ((error.kind() == ErrorKind::interrupted || error.kind() == ErrorKind::unavailable) &&
        std::ranges::any_of(result.points, &PointResult::was_run)) {
      finish(view);
    }
    throw;
  }
  result.complete = true;
  finish(view);
  return exit_status_for(result);
}

}  // namespace funnel
