#include "core/analysis/throughput.hpp"

#include <cmath>
#include <vector>

#include "core/analysis/statistics.hpp"

namespace funnel {

void Throughput::set_margin(double share) {
  // On a log scale, so that a wide interval stays above zero.
  low = items_per_second * std::exp(-share);
  high = items_per_second * std::exp(share);
  margin = share;
}

Throughput Throughput::times(double factor) const {
  Throughput scaled = *this;
  scaled.items_per_second *= factor;
  if (margin) {
    scaled.set_margin(*margin);
  }
  return scaled;
}

bool clearly_differ(const Throughput& one, const Throughput& other) {
  return one.margin && other.margin &&
         std::abs(std::log(one.items_per_second / other.items_per_second)) >
             *one.margin + *other.margin;
}

Throughput measured_throughput(std::span<const Round> rounds) {
  std::vector<Fraction> rates;
  std::vector<Fraction> cpu;
  std::vector<Fraction> untimed;
  std::vector<Fraction> reference;
  for (const Round& round : rounds) {
    rates.push_back({round.pipeline.items, round.pipeline.seconds});
    cpu.push_back({round.pipeline.cpu_seconds, round.pipeline.cpu_items});
    untimed.push_back(
        {round.pipeline.untimed_seconds, round.pipeline.untimed_seconds + round.pipeline.seconds});
    if (round.reference_seconds > 0) {
      reference.push_back(
          {round.pipeline.seconds / round.reference_seconds, round.pipeline.seconds});
    }
  }
  const Ratio rate = serial_ratio(rates);
  Throughput throughput{.items_per_second = rate.value,
                        .rounds = rounds.size(),
                        .cpu_seconds_per_item = pooled_ratio(cpu).value,
                        .untimed_share = pooled_ratio(untimed).value};
  if (rounds.size() >= kRoundsForInterval && rate.margin) {
    throughput.set_margin(*rate.margin);
  }
  if (const double pieces_per_second = pooled_ratio(reference).value; pieces_per_second > 0) {
    throughput.reference_seconds = 1 / pieces_per_second;
  }
  return throughput;
}

}  // namespace funnel
