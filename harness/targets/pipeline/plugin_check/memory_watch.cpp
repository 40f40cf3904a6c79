#include "targets/pipeline/plugin_check/memory_watch.hpp"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <string>

#include "base/files.hpp"

namespace funnel {

namespace {

constexpr std::size_t kMostReadings = 24;

double heap_bytes() {
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 heap = mallinfo2();
#else
  const struct mallinfo heap = mallinfo();
#endif
  return static_cast<double>(heap.uordblks) + static_cast<double>(heap.hblkhd);
}

// Without mapped files, which a source may read more and more of.
double resident_bytes() {
  const std::string status = read_file("/proc/self/status").value_or("");
  double kilobytes = 0;
  for (const std::string_view key : {"RssAnon:", "RssShmem:"}) {
    if (const std::size_t found = status.find(key); found != std::string::npos) {
      kilobytes += std::strtod(&status[found + key.size()], nullptr);
    }
  }
  return kilobytes * 1024;
}

// The floor is above the noise of the allocator's caches, or of whole pages.
std::optional<Leak> steady_growth(std::span<const MemoryReading> readings,
                                  double MemoryReading::* meter, double floor) {
  const auto stalls = [=](const MemoryReading& before, const MemoryReading& after) {
    return after.*meter - before.*meter < std::max(floor, after.calls - before.calls);
  };
  if (std::ranges::adjacent_find(readings, stalls) != readings.end()) {
    return std::nullopt;
  }
  return Leak{readings.back().*meter - readings.front().*meter,
              readings.back().calls - readings.front().calls};
}

}  // namespace

void fill_malloc_cache() {
  constexpr std::size_t kLargestKept = 1032;
  // More than it keeps, since some come a size too large.
  std::array<void* volatile, 64> blocks{};
  for (std::size_t bytes = 24; bytes <= kLargestKept; bytes += 16) {
    for (void* volatile& block : blocks) {
      block = ::operator new(bytes);
    }
    for (void* block : blocks) {
      ::operator delete(block);
    }
  }
}

MemoryReading read_own_memory(std::uint64_t calls) {
  return {static_cast<double>(calls), heap_bytes(), resident_bytes()};
}

// So that the readings are not themselves growth.
MemoryWatch::MemoryWatch() { readings_.reserve(kMostReadings); }

bool MemoryWatch::wants_more(double seconds) const {
  if (readings_.size() < 2) {
    return true;
  }
  if (readings_.size() == kMostReadings) {
    return false;
  }
  const double calls = readings_.back().calls;
  if (const std::optional<Leak> growth = leak()) {
    // A cache that is filling looks the same, so it gets time to fill.
    return seconds < 2 && calls < 30'000 && growth->bytes < 100e6;
  }
  // Growth that has only just begun needs its three steps, however slow the stage is.
  const bool undecided = growth_over(1) && (seconds < 2 || readings_.size() <= kStepsOfALeak);
  return undecided || (seconds < 0.1 && calls < 1000);
}

std::optional<Leak> MemoryWatch::growth_over(std::size_t steps) const {
  if (readings_.size() <= steps) {
    return std::nullopt;
  }
  const std::span<const MemoryReading> last = std::span(readings_).last(steps + 1);
  const std::optional<Leak> heap = steady_growth(last, &MemoryReading::heap_bytes, 256);
  return heap ? heap : steady_growth(last, &MemoryReading::resident_bytes, 256 * 1024);
}

}  // namespace funnel
