#include "system/machine/load_meter.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "system/machine/descendants.hpp"

namespace funnel {

namespace {

double own_cpu() { return process_cpu_seconds() + descendants_cpu_seconds(); }

}  // namespace

LoadMeter::LoadMeter() : start_(read_load()), wall_(wall_seconds()), cpu_(own_cpu()) {}

Load LoadMeter::read(double measured_cpu) const {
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

}  // namespace funnel
