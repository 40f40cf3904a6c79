#include "core/analysis/item_sizes.hpp"

#include <algorithm>

namespace funnel {

double delivered_item_bytes(std::span<const Round> rounds) {
  double items = 0;
  double bytes = 0;
  for (const Round& round : rounds) {
    if (round.pipeline.item_bytes > 0) {
      items += round.pipeline.items;
      bytes += round.pipeline.items * round.pipeline.item_bytes;
    }
  }
  return items > 0 ? bytes / items : 0;
}

SizeLine::SizeLine(const Tally& solo, double wanted_bytes) : wanted_bytes_(wanted_bytes) {
  constexpr double kLeastItems = 10;
  // Sizes that differ by less than a tenth leave the slope to noise.
  constexpr double kLeastVariation = 0.1;
  if (solo.items < kLeastItems || wanted_bytes <= 0) {
    return;
  }
  const double bytes = solo.sizes.bytes / solo.items;
  const double seconds = solo.seconds_with_core() / solo.items;
  const double variance = (solo.sizes.squares / solo.items) - (bytes * bytes);
  if (seconds <= 0 || variance <= kLeastVariation * kLeastVariation * bytes * bytes) {
    return;
  }
  const double covariance = (solo.sizes.byte_seconds / solo.items) - (bytes * seconds);
  // Neither part of the time can be below zero.
  seconds_per_byte_ = std::clamp(covariance / variance, 0.0, seconds / bytes);
  fixed_seconds_ = seconds - (seconds_per_byte_ * bytes);
}

Tally SizeLine::at_wanted_size(Tally tally) const {
  if (seconds_per_byte_ == 0 || tally.sizes.bytes == 0) {
    return tally;
  }
  const double factor = (fixed_seconds_ + (seconds_per_byte_ * wanted_bytes_)) /
                        (fixed_seconds_ + (seconds_per_byte_ * tally.sizes.bytes / tally.items));
  for (double* seconds : {&tally.wall, &tally.cpu, &tally.run_queue, &tally.stolen, &tally.device,
                          &tally.window_seconds}) {
    *seconds *= factor;
  }
  for (auto& [name, seconds] : tally.part_seconds) {
    seconds *= factor;
  }
  return tally;
}

}  // namespace funnel
