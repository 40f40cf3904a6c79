#include "experiment/diagnosis/phases.hpp"

#include <algorithm>
#include <cmath>

namespace funnel::watch {

namespace {

using Periods = std::span<const Period>;

// How different two periods are. Each term is about 1 for a complete change.
double distance(const Period& one, const Period& other) {
  const auto apart = [](double first, double second) {
    return std::abs(first - second) / std::max({first, second, 1.0});
  };
  return apart(one.runnable(), other.runnable()) +
         apart(one.blocked.or_zero(), other.blocked.or_zero()) +
         apart(one.processes.or_zero(), other.processes.or_zero()) +
         (0.5 * apart(one.threads.or_zero(), other.threads.or_zero())) +
         (0.5 * apart(one.resident_bytes.or_zero() / 1e8, other.resident_bytes.or_zero() / 1e8));
}

// The number of periods, up to half of them, before the job settles into what it does later.
std::size_t settling_periods(Periods timeline) {
  constexpr double kAlike = 0.2;
  const std::size_t half = timeline.size() / 2;
  const Periods late = timeline.subspan(half);
  const Period usual = total_of(late);
  // A job that goes through cycles differs from its own average all the time.
  std::vector<double> swings;
  for (const Period& period : late) {
    swings.push_back(distance(period, usual));
  }
  std::ranges::sort(swings);
  const double limit = kAlike + swings[swings.size() / 2];
  std::size_t count = 0;
  while (count < half && distance(timeline[count], usual) > limit) {
    ++count;
  }
  return count;
}

std::size_t periods_before_gpu_work(Periods timeline) {
  const auto first = std::ranges::find_if(timeline, [](const Period& period) {
    return std::ranges::any_of(period.gpus,
                               [](const GpuPeriod& gpu) { return gpu.job_utilization.sum > 0; });
  });
  // One last step on the GPU does not make all that went before a start-up.
  const auto after = timeline.end() - first;
  return after >= 4 && 5 * after >= std::ssize(timeline) ? first - timeline.begin() : 0;
}

// Opening a context can show as work, since the driver clears memory. Readings that end with the
// opening, before a long quiet, are therefore not the job's kernels.
void drop_opening_readings(std::vector<Period>& timeline, std::size_t gpu) {
  constexpr double kOpeningSeconds = 2;
  std::vector<Average*> opening;
  double held = 0;
  for (Period& period : timeline) {
    if (gpu >= period.gpus.size() || !period.gpus[gpu].job_has_context) {
      continue;
    }
    Average& own = period.gpus[gpu].job_utilization;
    if (held < kOpeningSeconds) {
      opening.push_back(&own);
    } else if (own.sum > 0) {
      return;
    }
    held += period.seconds;
  }
  for (Average* own : opening) {
    own->sum = held >= 2 * kOpeningSeconds ? 0 : own->sum;
  }
}

}  // namespace

Phases phases_of(Periods recorded, bool from_start, bool asked_for_traffic) {
  std::vector<Period> corrected(recorded.begin(), recorded.end());
  for (std::size_t gpu = 0; from_start && gpu < total_of(recorded).gpus.size(); ++gpu) {
    drop_opening_readings(corrected, gpu);
  }
  Periods timeline = corrected;
  Phases phases;
  const std::size_t quiet = std::ranges::find_if_not(timeline, &Period::is_idle) - timeline.begin();
  if (asked_for_traffic && quiet > 0 && quiet < timeline.size()) {
    phases.before_traffic = total_of(timeline.first(quiet));
    timeline = timeline.subspan(quiet);
    while (timeline.back().is_idle()) {
      timeline = timeline.first(timeline.size() - 1);
    }
  } else if (from_start && timeline.size() >= 2) {
    const std::size_t count =
        std::max(settling_periods(timeline), periods_before_gpu_work(timeline));
    if (count > 0) {
      phases.start_up = total_of(timeline.first(count));
      timeline = timeline.subspan(count);
    }
  }
  phases.steady = total_of(timeline);
  return phases;
}

}  // namespace funnel::watch
