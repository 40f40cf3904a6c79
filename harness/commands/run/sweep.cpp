#include "commands/run/sweep.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/hidden.hpp"
#include "base/interrupt.hpp"
#include "base/json.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "commands/run/script_options.hpp"
#include "experiment/sweep/default_model.hpp"
#include "experiment/sweep/default_source.hpp"
#include "experiment/sweep/resuming.hpp"
#include "experiment/sweep/sweep_runner.hpp"
#include "planning/config/dataset_path.hpp"
#include "planning/config/endpoint.hpp"
#include "planning/config/flag_values.hpp"
#include "remote/run_state.hpp"
#include "results/file/result_json.hpp"
#include "results/file/resumption.hpp"
#include "targets/pipeline/process/child.hpp"
#include "views/sweep/summary.hpp"

namespace funnel {

namespace {

namespace fs = std::filesystem;

struct Choice {
  Config config;
  std::optional<Warning> note;
  bool is_default = false;
};

std::optional<std::string> python_loader(const std::optional<std::string>& target) {
  std::error_code ignored;
  return target && !is_url(*target) && names_python(*target) && !fs::is_directory(*target, ignored)
             ? target
             : std::nullopt;
}

Choice config_for(const RunOptions& options, double usable_cores, Inspector& inspector) {
  Overrides overrides = options.overrides;
  const std::optional<std::string> loader = python_loader(options.target);
  const std::optional<fs::path> target =
      options.target && !loader
          ? std::optional(dataset_location({*options.target, true, "run"}, {}))
          : std::nullopt;
  const bool is_dataset = target && names_dataset(*target);
  if (is_dataset && overrides.data) {
    reject("the dataset is given twice, as the argument and with --data.");
  }
  if (is_dataset) {
    overrides.data = target->string();
  }
  Choice chosen;
  if (target && !is_dataset) {
    chosen.config = load_config(fs::exists(*options.target) ? fs::path(*options.target) : *target);
  } else if (overrides.endpoint) {
    const std::string source = default_source(loader ? std::nullopt : overrides.data);
    chosen = {.config = parse_config(endpoint_config_text(overrides, usable_cores, loader, source),
                                     "default config", fs::current_path()),
              .is_default = true};
  } else {
    const ModelChoice choice = choose_default_model(overrides, inspector);
    chosen = {
        parse_config(default_config_text(std::nullopt, usable_cores, choice.model, loader,
                                         default_source(loader ? std::nullopt : overrides.data)),
                     "default config", fs::current_path()),
        choice.note, true};
    if (loader) {
      chosen.config.pipeline.front().origin.place = *loader;
    }
    // The default config is written for it already.
    overrides.mode.reset();
  }
  apply_overrides(overrides, chosen.config);
  return chosen;
}

Environment environment_of(const Machine& machine) {
  return {.usable_cores = machine.usable_cores,
          .quota_period_seconds =
              machine.usable_cores < machine.affinity_cpus ? machine.quota_period_seconds : 0,
          .available_bytes = machine.available_bytes};
}

// The most threads and the smallest batch, unless the command line gave others.
void keep_one_point(Config& config) {
  for (Axis& axis : config.sweep) {
    if (!axis.values.front().from_command_line) {
      axis.values = {axis.key == "threads" ? axis.values.back() : axis.values.front()};
    }
  }
}

Result new_result(const RunOptions& options) {
  std::ranges::for_each(options.command, refuse_hidden);
  Result result{.version = FUNNEL_VERSION,
                .compiler = FUNNEL_COMPILER,
                .method = options.measures_script() ? kScriptMethod : kMethod,
                .command = options.command,
                .context = current_context(),
                .machine = read_machine()};
  const Machine& machine = result.machine;
  result.label = options.label.value_or(machine.instance_type.empty() ? machine.hostname
                                                                      : machine.instance_type);
  if (options.price) {
    result.price_per_hour = parsed_price(*options.price, "--price");
  }
  result.repeat = options.repeat ? parsed_count(*options.repeat, "--repeat", 1000) : 1;
  return result;
}

}  // namespace

Sweep::Sweep(const RunOptions& options, bool advises, RankGroup* group)
    : options_(&options), group_(group), pipeline_(plan, supervisor, group) {
  catch_interrupts();
  if (options.measures_script()) {
    plan_script(advises);
  } else if (group == nullptr) {
    plan_pipeline(advises);
  } else {
    group->introduce(FUNNEL_VERSION " by " FUNNEL_COMPILER);
    group->attend(supervisor);
    group->agree_on_plan([&]() -> Plan& {
      plan_pipeline(advises);
      return plan;
    });
  }
  if (group == nullptr || group->world().leads()) {
    describe_run();
    output_.emplace(options.output, result.label);
    if (job) {
      job->leave_behind(output_->leftovers());
    }
  }
}

void Sweep::plan_script(bool advises) {
  result = new_result(*options_);
  target_ = &job.emplace(plans_for(*options_, advises, result.machine));
  plan = job->plan();
  plan.resolved_config = dump({{"command", options_->script},
                               {"measure", {{"max_seconds", job->plan_of(0).most_seconds}}}});
}

void Sweep::plan_pipeline(bool advises) {
  const RunOptions& options = *options_;
  refuse_script_options(options);
  result = new_result(options);
  if (options.budget) {
    budget_seconds_ = parsed_number(*options.budget, "--budget", 0.1, 1e7);
  }
  if (budget_seconds_ && result.repeat > 1) {
    reject("--budget and --repeat do not go together: find the best point first, then repeat it.");
  }
  if (options.resume && !options.output) {
    reject("--resume needs -o, with the result to continue.");
  }
  environment_ =
      group_ == nullptr ? environment_of(result.machine) : group_->planning_environment();
  Choice chosen = config_for(options, environment_.usable_cores, supervisor);
  config = std::move(chosen.config);
  has_default_config_ = chosen.is_default;
  // For a server, the sweep is what the advice rests on.
  if (advises && chosen.is_default && !options.overrides.endpoint) {
    keep_one_point(config);
  }
  for (const auto& note : {chosen.note, fit_axes_to_requests(config, chosen.is_default)}) {
    if (note) {
      config_notes_.push_back(*note);
    }
  }
  catalog.emplace(plugin_folders(config.plugin_path, config.dir, this_program()), supervisor);
  make_points();
  if (!options.script.empty() ||
      std::ranges::any_of(plan.points, &PointSpec::loads_server, &PlannedPoint::spec)) {
    server_start_ = server_start_for(options);
    target_ = &server.emplace(plan, pipeline_);
  }
}

void Sweep::make_points() {
  plan = make_plan(config, environment_, supervisor, *catalog);
  plan.warnings.insert(plan.warnings.end(), config_notes_.begin(), config_notes_.end());
  // Planning loaded back ends that will not run.
  supervisor.dismiss();
}

// What the default pipeline should send is known only once the server answers.
void Sweep::meet_server() {
  if (server_start_) {
    server_start_->config = plan.resolved_config;
    server->start(*server_start_, output_->leftovers());
  }
  const PointSpec& first = plan.points.front().spec;
  if (has_default_config_ && first.loads_server()) {
    fit_to_server(supervisor.set_up(first.stages.back(), first.environment), config);
    make_points();
    describe_run();
  }
}

void Sweep::describe_run() {
  result.config = plan.resolved_config;
  result.dataset.path = plan.dataset_path;
  result.dataset.synthetic = plan.synthetic.has_value();
  result.run_warnings = plan.warnings;
  result.planned_points = plan.points.size();
  if (group_ != nullptr) {
    result.launcher = group_->launcher();
    result.ranks = group_->ranks();
    result.machine.usable_cores = total_cores(result.ranks);
    // Files that share a label are pooled, which those of other rank counts must not be.
    result.label += options_->label ? "" : fmt::format("-x{}", result.ranks.size());
    if (const std::optional<Warning> warning = binding_warning(result.ranks)) {
      result.run_warnings.push_back(*warning);
    }
  }
}

void Sweep::report(ResultView view) const {
  // mpirun gives a rank a terminal, wherever its own output goes.
  const Style style = group_ == nullptr ? Style::for_descriptor(STDOUT_FILENO) : Style(false);
  print(options_->json ? result_json(result) : view(result, style));
  if (const std::string text =
          problems(result, Style::for_descriptor(STDERR_FILENO), !options_->json);
      !text.empty()) {
    tell('\n' + text);
  }
}

void Sweep::say_saved() const {
  const fs::path& path = output_->path();
  const std::string to_resume = "To continue, add: -o " + shell_word(path) + " --resume\n";
  write_all(options_->json ? STDERR_FILENO : STDOUT_FILENO,
            printable(fmt::format("\nSaved {}\n{}", path.string(),
                                  result.complete || job ? "" : to_resume)));
}

void Sweep::resume(bool advises) {
  std::optional<Result> stored = resumable_result(output_->path(), plan, result, *target_);
  if (!stored) {
    return;
  }
  if (stored->advice && !advises) {
    reject(fmt::format("cannot resume {}: funnel advise wrote it, and must continue it.",
                       output_->path().string()));
  }
  // Trials that were stopped start again, since each is measured against the others.
  if (stored->complete) {
    result.advice = stored->advice;
  }
  result.label = options_->label.value_or(stored->label);
  result.price_per_hour = result.price_per_hour ? result.price_per_hour : stored->price_per_hour;
  carry_over(std::move(*stored), result);
  output_->continue_it();
}

void Sweep::stop(ResultView view, bool may_save) {
  result.traffic = traffic_so_far();
  const bool saves = may_save && std::ranges::any_of(result.points, &PointResult::was_run);
  // First, since a launcher may be about to kill this process.
  if (saves) {
    output_->save(result);
  }
  if (std::ranges::any_of(result.points, &PointResult::was_run)) {
    report(view);
  }
  if (saves) {
    say_saved();
  }
}

int Sweep::run(ResultView view, const std::function<void()>& afterwards) {
  if (server && output_) {
    meet_server();
  }
  target_->get_ready(result);
  if (!output_) {
    pipeline_.follow();
  }
  if (options_->resume) {
    resume(afterwards != nullptr);
  }
  try {
    SweepRunner(plan, result, *output_, *target_).run(budget_seconds_);
    if (afterwards && !result.advice) {
      afterwards();
    }
    if (job) {
      // Stopping it may yet show that it was about to do harm.
      job->dismiss();
    }
    if (server) {
      server->stop();
    }
    result.complete = true;
    result.traffic = traffic_so_far();
    output_->save(result);
  } catch (const RankLost& lost) {
    result.run_warnings.push_back(
        {"rank_lost", std::string("The run ended early: ") + lost.what()});
    stop(view, true);
    throw;
  } catch (const Error& caught) {
    // Advice winds up as after Ctrl-C, whatever stopped its trials.
    const Error error = supervisor.ending().value_or(caught);
    if (remote::ends_run(error)) {
      result.run_warnings.push_back(
          {kEndedEarly, "Not all was measured. " + error.attributed() + "."});
    }
    const bool interrupted = error.kind() == ErrorKind::interrupted;
    const std::string silent = interrupted && group_ != nullptr ? group_->world().roll_call() : "";
    if (!silent.empty()) {
      result.run_warnings.push_back(
          {"rank_lost",
           fmt::format("When the run was stopped, there was no answer from {}.", silent)});
    }
    stop(view, stops_early(error));
    throw silent.empty() ? error
                         : Error(error.kind(), "interrupted, with no answer from " + silent);
  }
  target_->dismiss();
  report(view);
  say_saved();
  const auto has_failed = [](const PointResult& point) { return point.failure.has_value(); };
  return std::ranges::any_of(result.points, has_failed) ? 1 : 0;
}

}  // namespace funnel
