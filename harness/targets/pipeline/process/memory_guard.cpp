#include "targets/pipeline/process/memory_guard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "system/machine/descendants.hpp"
#include "system/machine/machine.hpp"
#include "system/machine/memory.hpp"

namespace funnel {

MemoryGuard::MemoryGuard() : available_at_start_(read_memory_budget(system_root()).available) {}

void MemoryGuard::check(int ranks_on_host) const {
  constexpr std::uint64_t kLargestReserve = 2'000'000'000;
  const std::uint64_t reserve = std::min(available_at_start_ / 20, kLargestReserve);
  if (read_memory_budget(system_root()).available >= reserve) {
    return;
  }
  // If our processes hold little of it, the memory went to another program or a cache.
  if (const std::uint64_t held = descendants_memory_bytes();
      held > available_at_start_ / 2 / ranks_on_host) {
    const auto text = [](std::uint64_t bytes) {
      return with_commas(std::round(static_cast<double>(bytes) / 1e6));
    };
    throw Error(ErrorKind::out_of_memory,
                fmt::format("stopped before memory ran out: the stages had taken {} MB, and {} MB "
                            "was available. Lower threads, batch_size or image_size.",
                            text(held), text(available_at_start_ / ranks_on_host)));
  }
}

}  // namespace funnel
