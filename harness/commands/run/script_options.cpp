#include "commands/run/script_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "planning/config/flag_values.hpp"
#include "planning/config/limits.hpp"
#include "targets/pipeline/ranks/launcher.hpp"

namespace funnel {

namespace {

void refuse_other_options(const RunOptions& options) {
  const Overrides& given = options.overrides;
  for (const auto& [flag, is_given] : {std::pair{"a config or dataset", options.target.has_value()},
                                       {"--data", given.data.has_value()},
                                       {"--image-size", !given.image_size.empty()},
                                       {"--model", given.model.has_value()},
                                       {"--mode", given.mode.has_value()},
                                       {"--python", given.python.has_value()},
                                       {"--set", !given.set.empty()},
                                       {"--plugin-path", !given.plugin_path.empty()},
                                       {"--request", given.request.has_value()},
                                       {"--header", !given.headers.empty()},
                                       {"--start-timeout", options.start_timeout.has_value()},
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
      plan.arguments[argument] = value;
      plans.push_back(plan);
    }
  }
}

}  // namespace

void refuse_script_options(const RunOptions& options) {
  for (const auto& [flag, is_given] :
       {std::pair{"--loop", options.loop.has_value()},
        {"--loop-timeout", options.loop_timeout.has_value()},
        {"--in-place", options.in_place && options.script.empty()},
        {"--allow-network", options.allow_network && options.script.empty()}}) {
    if (is_given) {
      reject(fmt::format("{} is for a script, as in: funnel run -- python train.py", flag));
    }
  }
  if (options.start_timeout && options.script.empty()) {
    reject("--start-timeout is for a server that a command after -- starts.");
  }
}

std::optional<ServerStart> server_start_for(const RunOptions& options) {
  for (const auto& [flag, is_given] : {std::pair{"--budget", options.budget.has_value()},
                                       {"--sustained", options.sustained.has_value()},
                                       {"--machines", options.machines.has_value()}}) {
    if (is_given) {
      reject(fmt::format("{} does not go with a server.", flag));
    }
  }
  refuse_several_ranks("a load on a server", "Run it by itself, with more --threads");
  if (options.script.empty()) {
    return std::nullopt;
  }
  return ServerStart{
      options.script, options.overrides.endpoint.value_or(""), options.in_place,
      options.allow_network,
      parsed_number(options.start_timeout.value_or("180"), "--start-timeout", 0.1, kMaxSeconds)};
}

std::vector<ScriptPlan> plans_for(const RunOptions& options, bool advises, const Machine& machine) {
  constexpr double kAloneSeconds = 2;
  const double seconds = advises ? 3 : 10;
  refuse_other_options(options);
  const Overrides& given = options.overrides;
  ScriptPlan plan{.command = options.script,
                  .in_place = options.in_place,
                  .allow_network = options.allow_network,
                  .loop_timeout_seconds = parsed_number(options.loop_timeout.value_or("180"),
                                                        "--loop-timeout", 0.1, kMaxSeconds),
                  .loop = options.loop.value_or(""),
                  .least_seconds = seconds,
                  .most_seconds = (advises ? 2 : 3) * seconds,
                  .buffer_bytes = static_cast<double>(machine.available_bytes) / 4,
                  .goes_on = advises};
  if (given.model_rate) {
    plan.model_rate = parsed_number(*given.model_rate, "--model-rate", 0.001, 1e9);
  }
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

}  // namespace funnel
