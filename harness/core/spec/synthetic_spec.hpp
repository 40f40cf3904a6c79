#pragma once

#include <cstdint>

namespace funnel {

// A set of generated photos, used where the user names no dataset.
struct SyntheticSpec {
  int count = 256;
  int width = 1024;
  int height = 750;
  std::uint64_t seed = 1;
  // If it is not zero, the set is of recordings that are this long on average.
  int seconds = 0;
};

}  // namespace funnel
