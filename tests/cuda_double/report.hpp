#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The counts that a test reads from CUDA_DOUBLE_REPORT, and the check for leaks.
namespace cuda_double {

enum class Resource : std::uint8_t {
  device_memory,
  pinned_memory,
  stream,
  event,
  cublas,
  cudnn,
  nvjpeg,
  module
};

struct CopiedBytes {
  std::size_t pinned = 0;
  std::size_t pageable = 0;
};

struct Totals {
  CopiedBytes to_device;
  CopiedBytes to_host;
  std::size_t bytes_within_device = 0;
  std::size_t most_device_bytes = 0;
  std::size_t most_busy_streams = 0;
  std::size_t operations_computed = 0;
  std::size_t operations_skipped = 0;
  std::size_t spinning_waits = 0;
  bool blocking_sync = false;
};
Totals& totals();

// Returns how often the function has now been called.
std::size_t count_call(std::string_view function);

// Each writes the report, since a process that is killed has no chance to do so at its end.
void count_acquired(Resource resource);
void count_released(Resource resource);

void write_report();

}  // namespace cuda_double
