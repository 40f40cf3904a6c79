#pragma once

#include <string>

#include "system/machine/machine.hpp"

namespace funnel {

// Where one of a launcher's ranks ran.
struct Rank {
  Machine machine;
  int local_rank = 0;
  // Its binding, as in "0-3,8".
  std::string cpus;
  // Its share of those, and about how many ranks have each of them.
  double cores = 0;
  int sharers = 1;
  // The entry of CUDA_VISIBLE_DEVICES that it was given, if there was any.
  std::string gpu;
};

// Containers count as hosts of their own, as they do for MPI.
inline bool is_same_host(const Machine& one, const Machine& other) {
  return one.hostname == other.hostname && one.boot_id == other.boot_id;
}

}  // namespace funnel
