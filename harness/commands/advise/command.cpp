#include "commands/advise/command.hpp"

#include "commands/advise/script_advisor.hpp"
#include "commands/run/sweep.hpp"
#include "experiment/advice/advisor.hpp"
#include "experiment/advice/machine_ranking.hpp"
#include "experiment/advice/price_list.hpp"
#include "planning/config/flag_values.hpp"
#include "targets/pipeline/ranks/launcher.hpp"
#include "views/terminal/advice_view.hpp"
#include "views/terminal/summary.hpp"

namespace funnel {

namespace {

// There are no trials if it was stopped early, or had no point to advise on.
std::string advice_or_summary(const Result& result, const Style& style) {
  return result.advice && (result.advice->proof || !result.advice->fixes.empty() ||
                           result.advice->sizing.machines || result.method == kScriptMethod)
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

void add_ranking(Result& result, const std::optional<advise::MachineChoice>& machines) {
  if (machines && result.advice) {
    result.advice->sizing.machines = advise::rank_machines(result, *machines);
  }
}

int advise_script(const RunOptions& options, const advise::Layout& layout,
                  const std::optional<advise::MachineChoice>& machines) {
  constexpr double kSeconds = 3;
  ScriptSweep sweep(options, kSeconds);
  const auto try_settings = [&] {
    if (const std::optional<std::size_t> point = advise::point_to_advise_on(sweep.result)) {
      advise::advise_on_script(sweep, *point, layout);
      add_ranking(sweep.result, machines);
    }
  };
  return sweep.run(advice_or_summary, try_settings, advise::kMostTrialStarts);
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
      .gpus_per_host = parsed_count(options.gpus_per_host.value_or("8"), "--gpus-per-host", 1024),
      .hosts = parsed_count(options.hosts.value_or("1"), "--hosts", 100'000),
      .size_anyway = options.size_anyway};
  const std::optional<advise::MachineChoice> machines = machines_in(options);
  if (!options.script.empty()) {
    return advise_script(options, {request.gpus_per_host, request.hosts}, machines);
  }
  refuse_script_options(options);
  Sweep sweep(options, true, nullptr);
  const std::vector<StageSpec>& stages = sweep.plan.points.front().spec.stages;
  if (sustained &&
      (stages.empty() || !stages.front().is_source() || !stages.front().params.contains("cache"))) {
    reject(
        "--sustained needs a source that can read cold, such as disk_read. Try: funnel advise "
        "FOLDER --sustained " +
        *options.sustained);
  }
  return sweep.run(advice_or_summary, [&] {
    if (const std::optional<std::size_t> point = advise::point_to_advise_on(sweep.result)) {
      advise::give_advice(sweep.config, sweep.plan.points[*point], *point, request, sweep.result,
                          sweep.supervisor, *sweep.catalog);
      add_ranking(sweep.result, machines);
    }
  });
}

}  // namespace funnel
