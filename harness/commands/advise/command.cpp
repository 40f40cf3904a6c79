#include "commands/advise/command.hpp"

#include "commands/run/sweep.hpp"
#include "experiment/advice/advisor.hpp"
#include "experiment/advice/job_trials.hpp"
#include "experiment/advice/machine_ranking.hpp"
#include "experiment/advice/pipeline_trials.hpp"
#include "experiment/advice/price_list.hpp"
#include "experiment/server/server_advice.hpp"
#include "planning/config/flag_values.hpp"
#include "targets/pipeline/ranks/launcher.hpp"
#include "views/advice/advice_view.hpp"
#include "views/sweep/summary.hpp"

namespace funnel {

namespace {

// There are no trials if it was stopped early, or had no point to advise on.
std::string advice_or_summary(const Result& result, const Style& style) {
  return result.advice && (result.advice->proof || !result.advice->fixes.empty() ||
                           result.method == kScriptMethod)
             ? advice_view(result, style)
             : summary(result, style);
}

std::optional<advise::MachineChoice> machines_in(const RunOptions& options) {
  if (!options.machines) {
    if (options.gpu) {
      reject("--gpu chooses among the machines of a price list. Add --machines FILE.csv.");
    }
    return std::nullopt;
  }
  advise::MachineChoice choice{advise::read_price_list(*options.machines), options.gpu};
  advise::check_choice(choice, options.overrides.model_rate.has_value());
  return choice;
}

void advise_on(Sweep& sweep, const advise::Request& request,
               const std::optional<advise::MachineChoice>& machines) {
  if (sweep.server) {
    sweep.result.advice = advise::advice_for_server(sweep.result);
    return;
  }
  const std::optional<std::size_t> point = advise::point_to_advise_on(sweep.result);
  if (!point) {
    return;
  }
  sweep.result.advice = {.point = *point};
  if (sweep.job) {
    advise::JobTrials trials(*sweep.job, request.layout, sweep.result);
    give_advice(trials, sweep.result);
  } else {
    advise::PipelineTrials trials(sweep.config, sweep.plan.points[*point], request, sweep.result,
                                  sweep.supervisor, *sweep.catalog);
    give_advice(trials, sweep.result);
  }
  if (machines) {
    sweep.result.advice->sizing.machines = advise::rank_machines(sweep.result, *machines);
  }
}

}  // namespace

int advise_command(const RunOptions& options) {
  std::optional<double> sustained;
  if (options.sustained) {
    sustained = parsed_number(*options.sustained, "--sustained", 1, 86'400);
  }
  refuse_several_ranks("advise",
                       "Run it by itself, with --gpus-per-host and --hosts for the sizing; funnel "
                       "run measures the ranks");
  const advise::Request request{
      .sustained_seconds = sustained,
      .layout = {parsed_count(options.gpus_per_host.value_or("8"), "--gpus-per-host", 1024),
                 parsed_count(options.hosts.value_or("1"), "--hosts", 100'000)},
      .size_anyway = options.size_anyway};
  const std::optional<advise::MachineChoice> machines = machines_in(options);
  Sweep sweep(options, true, nullptr);
  const std::vector<StageSpec>& stages = sweep.plan.points.front().spec.stages;
  if (sustained &&
      (stages.empty() || !stages.front().is_source() || !stages.front().params.contains("cache"))) {
    reject(
        "--sustained needs a source that can read cold, such as disk_read. Try: funnel advise "
        "FOLDER --sustained " +
        *options.sustained);
  }
  return sweep.run(advice_or_summary, [&] { advise_on(sweep, request, machines); });
}

}  // namespace funnel
