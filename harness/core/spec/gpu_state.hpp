// A GPU as NVML reports it. What the card or driver does not tell is left empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace funnel {

struct GpuState {
  std::string bus_id;
  // The share of the time in which any process ran a kernel.
  std::optional<double> utilization_percent;
  std::optional<unsigned> sm_clock_mhz;
  std::optional<unsigned> max_sm_clock_mhz;
  std::optional<unsigned> memory_clock_mhz;
  std::optional<std::uint64_t> memory_used_bytes;
  std::optional<std::uint64_t> memory_total_bytes;
  // NVML's bits.
  std::optional<std::uint64_t> throttle_bits;
  std::optional<unsigned> pcie_generation;
  std::optional<unsigned> pcie_width;
  std::optional<unsigned> max_pcie_generation;
  std::optional<unsigned> max_pcie_width;
  // Those that hold a compute context, Funnel included.
  std::optional<unsigned> processes;
  // Those of them that are Funnel's, with its Python workers.
  std::optional<unsigned> own_processes;
  // Before the sweep began.
  std::optional<double> prior_utilization_percent;
};

}  // namespace funnel
