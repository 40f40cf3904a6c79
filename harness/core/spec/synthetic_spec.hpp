#pragma once

#include <cstdint>

namespace funnel {

// A set of generated photos, used where the user names no dataset.
struct SyntheticSpec {
  int count = 256;
  int width = 1024;
  int height = 750;
  std::uint64_t seed = 1;
};

}  // namespace funnel
