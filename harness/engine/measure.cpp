#include "engine/measure.hpp"

#include <algorithm>
#include <deque>

#include "engine/experiment.hpp"
#include "host/activity.hpp"
#include "machine/descendants.hpp"
#include "machine/load.hpp"
#include "room/fit.hpp"
#include "util/clock.hpp"

namespace funnel {

namespace {

class LoadMeter {
 public:
  // measured_cpu is what the slices used, which includes stages' other processes.
  [[nodiscard]] Load read(double measured_cpu) const {
    const LoadCounters now = read_load();
    // The kernel counts in ticks of 10 ms, which a very short run would mistake for load.
    const double seconds = std::max(wall_seconds() - wall_, 0.5);
    const double own = std::max(own_cpu() - cpu_, measured_cpu);
    const auto periods = static_cast<double>(now.periods - start_.periods);
    const auto throttled = static_cast<double>(now.throttled_periods - start_.throttled_periods);
    return {.steal_cores = (now.steal_seconds - start_.steal_seconds) / seconds,
            .other_cores = std::max(0.0, now.busy_seconds - start_.busy_seconds - own) / seconds,
            .throttled_share = periods > 0 ? throttled / periods : 0,
            .own_cores = own / seconds};
  }

 private:
  static double own_cpu() { return process_cpu_seconds() + descendants_cpu_seconds(); }

  LoadCounters start_ = read_load();
  double wall_ = wall_seconds();
  double cpu_ = own_cpu();
};

double cpu_in_slices(const Measurement& measurement) {
  double seconds = 0;
  for (const Round& round : measurement.rounds) {
    seconds += round.pipeline.cpu_seconds + round.other_cache.cpu;
    for (const StageRound& stage : round.stages) {
      seconds += stage.solo.cpu + stage.team.cpu;
    }
  }
  return seconds;
}

}  // namespace

std::vector<Measurement> measure(std::span<const PointSpec> points, Peers* peers) {
  const Environment& environment = points.front().environment;
  if (environment.available_bytes > 0) {
    limit_memory(room_for_buffers(environment.available_bytes));
  }
  std::deque<Experiment> experiments;
  for (const PointSpec& point : points) {
    experiments.emplace_back(point, peers);
  }
  show_progress("");
  const auto agree = [peers](std::uint8_t votes) {
    return peers == nullptr ? votes : peers->meet(votes);
  };
  agree(0);

  const LoadMeter meter;
  double now = wall_seconds();
  double deadline = now;
  for (const Experiment& experiment : experiments) {
    // The warm-up round counts against the time, but a slow one must not use it up.
    const double allowed = environment.measure.max_seconds;
    deadline += allowed - std::min(experiment.warm_up_seconds(), 0.15 * allowed);
  }
  for (int rounds = 1;; ++rounds) {
    const double start = now;
    for (Experiment& experiment : experiments) {
      experiment.run_round();
    }
    now = wall_seconds();
    const bool time_is_up =
        now + (now - start) > deadline && rounds >= environment.measure.least_rounds;
    constexpr std::uint8_t kTimeIsUp = 1;
    constexpr std::uint8_t kImprecise = 2;
    const bool precise = std::ranges::all_of(experiments, &Experiment::is_precise);
    if (agree((time_is_up ? kTimeIsUp : 0) | (precise ? 0 : kImprecise)) != kImprecise) {
      break;
    }
  }

  std::vector<Measurement> measurements;
  double measured_cpu = 0;
  for (Experiment& experiment : experiments) {
    measured_cpu += cpu_in_slices(measurements.emplace_back(experiment.finish()));
  }
  const Load load = meter.read(measured_cpu);
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    measurements[index].load = load;
    measurements[index].gpus = experiments[index].gpus_under_load();
    experiments[index].add_survey(measurements[index]);
  }
  return measurements;
}

}  // namespace funnel
