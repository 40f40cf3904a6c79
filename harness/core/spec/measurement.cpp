#include "core/spec/measurement.hpp"

namespace funnel {

Tally& Tally::operator+=(const Tally& other) {
  items += other.items;
  passed += other.passed;
  wall += other.wall;
  cpu += other.cpu;
  run_queue += other.run_queue;
  stolen += other.stolen;
  device += other.device;
  window_items += other.window_items;
  window_seconds += other.window_seconds;
  sizes.bytes += other.sizes.bytes;
  sizes.squares += other.sizes.squares;
  sizes.byte_seconds += other.sizes.byte_seconds;
  for (const auto& [name, amount] : other.counters) {
    counters[name] += amount;
  }
  for (const auto& [name, seconds] : other.part_seconds) {
    part_seconds[name] += seconds;
  }
  return *this;
}

}  // namespace funnel
