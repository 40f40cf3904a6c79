#include "targets/pipeline/engine/measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "planning/plan/memory_fit.hpp"
#include "system/machine/descendants.hpp"
#include "system/machine/load_meter.hpp"
#include "targets/pipeline/engine/experiment.hpp"
#include "targets/pipeline/engine/suspension.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"
#include "targets/pipeline/plugin_host/run_state.hpp"

namespace funnel {

namespace {

constexpr const char* kKeepsStopping =
    "the process keeps being stopped and continued, so no rate can be measured. Run it without "
    "cpulimit or the like.";

double cpu_in_rounds(const Measurement& measurement) {
  double seconds = 0;
  for (const Round& round : measurement.rounds) {
    seconds += round.pipeline.cpu_seconds + round.other_cache.cpu;
    for (const StageRound& stage : round.stages) {
      seconds += stage.solo.cpu + stage.loaded.cpu;
    }
  }
  return seconds;
}

using Experiments = std::deque<Experiment>;

// The same for all the points and ranks, so that their rounds come in pairs. Zero ends them all.
std::size_t next_windows(const Experiments& experiments, const MeasureSettings& settings,
                         double spent_on_each, const RankSync& ranks) {
  TimeLimit limit;
  for (const Experiment& experiment : experiments) {
    limit = std::ranges::max(limit, time_limit(experiment.standing(), settings), {},
                             &TimeLimit::seconds);
  }
  std::size_t windows = kMostWindows;
  double next_ends = spent_on_each;
  for (const Experiment& experiment : experiments) {
    const Schedule schedule = experiment.schedule();
    windows = std::min(windows, schedule.windows_within(limit.seconds - spent_on_each));
    next_ends = std::max(next_ends, spent_on_each + schedule.cycle_seconds(windows));
  }
  const auto least = static_cast<std::size_t>(settings.least_rounds);
  const std::size_t missing = least - std::min(least, experiments.front().standing().rate.rounds);
  windows = windows < kUsualWindows ? std::max(windows, std::min(missing, kMostWindows)) : windows;
  if (windows > 0 && next_ends > 1.1 * settings.max_seconds) {
    show_progress(limit.reason);
  }
  return ranks.any(windows > 0) ? ranks.least(windows > 0 ? windows : kMostWindows) : 0;
}

// Gives the number of cycles that it dropped because the process had been stopped.
int run_cycles(Experiments& experiments, const MeasureSettings& settings, const RankSync& ranks) {
  constexpr int kMostDroppedInARow = 20;
  const auto count = static_cast<double>(experiments.size());
  double spent = 0;
  for (const Experiment& experiment : experiments) {
    // The warm-up counts against the time, but a slow one must not use it up.
    spent += std::min(experiment.warm_up_seconds(), 0.15 * settings.max_seconds) / count;
  }
  int dropped = 0;
  int in_a_row = 0;
  while (const std::size_t windows = next_windows(experiments, settings, spent, ranks)) {
    const std::uint64_t suspensions = suspension_count();
    const double start = wall_seconds();
    for (Experiment& experiment : experiments) {
      experiment.run_cycle(windows);
    }
    const double seconds = wall_seconds() - start;
    if (!ranks.any(suspension_count() != suspensions)) {
      spent += seconds / count;
      in_a_row = 0;
      continue;
    }
    std::ranges::for_each(experiments, &Experiment::drop_last_cycle);
    ++dropped;
    if (++in_a_row == kMostDroppedInARow) {
      throw Error(ErrorKind::failed, kKeepsStopping);
    }
  }
  return dropped;
}

// Time for which this process was stopped would pass for the server's latency.
Measurement measure_server(const PointSpec& point) {
  constexpr int kMostAttempts = 3;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const std::uint64_t suspensions = suspension_count();
    Measurement measurement = Experiment(point, RankSync()).measure_server();
    if (suspension_count() == suspensions) {
      return measurement;
    }
  }
  throw Error(ErrorKind::failed, kKeepsStopping);
}

// Repeats until every rate passes the capacity check.
int measure_soundly(Experiments& experiments, const MeasureSettings& settings,
                    const RankSync& ranks) {
  constexpr int kMostAttempts = 6;
  int dropped = 0;
  for (int attempt = 1;; ++attempt) {
    dropped += run_cycles(experiments, settings, ranks);
    std::optional<std::string> exceeded;
    for (const Experiment& experiment : experiments) {
      exceeded = exceeded ? exceeded : experiment.exceeded_capacity();
    }
    if (!ranks.any(exceeded.has_value())) {
      return dropped;
    }
    const std::string cause = "the rate was impossible for " + exceeded.value_or("another rank");
    if (attempt == kMostAttempts) {
      throw Error(ErrorKind::failed,
                  fmt::format("{} in each of {} attempts. Raise --max-seconds, or run when the "
                              "machine is quiet.",
                              cause, attempt));
    }
    show_progress("measuring again, since " + cause);
    std::ranges::for_each(experiments, &Experiment::start_again);
  }
}

}  // namespace

std::vector<Measurement> measure(std::span<const PointSpec> points, Peers* peers) {
  const Environment& environment = points.front().environment;
  if (environment.available_bytes > 0) {
    limit_memory(buffer_budget(environment.available_bytes));
  }
  set_run_state(environment);
  const RankSync ranks(peers);
  if (points.front().loads_server()) {
    return {measure_server(points.front())};
  }
  Experiments experiments;
  for (const PointSpec& point : points) {
    experiments.emplace_back(point, ranks);
  }
  show_progress("");
  ranks.meet();

  const LoadMeter meter;
  const int dropped = measure_soundly(experiments, environment.measure, ranks);
  show_progress("");

  std::vector<Measurement> measurements;
  double measured_cpu = 0;
  for (Experiment& experiment : experiments) {
    measured_cpu += cpu_in_rounds(measurements.emplace_back(experiment.finish()));
  }
  const Load load = meter.read(measured_cpu);
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    measurements[index].load = load;
    if (dropped > 0) {
      measurements[index].warnings.push_back(
          {"process_stopped",
           "The process was stopped for a while. What it was timing then was "
           "dropped and measured again."});
    }
    measurements[index].gpus = experiments[index].gpus_under_load();
    experiments[index].add_survey(measurements[index]);
  }
  return measurements;
}

}  // namespace funnel
