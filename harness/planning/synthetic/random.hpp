#pragma once

#include <cstdint>

#include "base/random.hpp"

namespace funnel::synthetic {

// Draw once per statement: the order in which a call's arguments are evaluated differs between
// compilers, and the pictures must not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}

  // Both ends are included.
  int uniform(int low, int high) {
    const std::uint64_t values = static_cast<std::uint64_t>(high - low) + 1;
    return low + static_cast<int>(mix(seed_, draws_++) % values);
  }

 private:
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
};

}  // namespace funnel::synthetic
