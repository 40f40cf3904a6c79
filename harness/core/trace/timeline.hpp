// A trace as one sequence of the host's work, beside the GPU's.
//
// The loop's thread and autograd's take turns, so one sequence can stand for them all.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/trace/contexts.hpp"

namespace funnel {

// What a GPU does, or why it does nothing.
enum class GpuUse : std::uint8_t {
  compute,
  communication,
  copies,
  data_wait,
  launches,
  sync,
  host_code,
  // Work had been launched long before, and the trace does not show what held it up.
  queued,
};

inline constexpr std::array kGpuUseNames{"compute",  "communication", "copies",    "data_wait",
                                         "launches", "sync",          "host_code", "queued"};

enum class Waits : std::uint8_t { no, for_all, for_event, for_room_in_queue };

// It lasts until the next one starts.
struct HostStretch {
  double start = 0;
  ContextId context = 0;
  // Who answers for it: where launches follow each other closely, the next of them.
  ContextId blamed = 0;
  // The profiler's own work in it, in units whose time is not known.
  std::uint32_t overhead = 0;
  Waits waits = Waits::no;
  // From data_wait to host_code.
  GpuUse kind = GpuUse::host_code;
  bool is_in_loader = false;
  bool is_launch = false;
};

inline constexpr double kBeforeTrace = -std::numeric_limits<double>::infinity();

struct GpuWork {
  double start = 0;
  double end = 0;
  // The call that launched it.
  double launch_start = kBeforeTrace;
  double launch_end = kBeforeTrace;
  // When the host had got to it at the latest. On one stream, that follows the order of the work.
  double issued = kBeforeTrace;
  ContextId context = 0;
  NameId name = 0;
  std::uint32_t stream = 0;
  // From compute to copies.
  GpuUse kind = GpuUse::compute;
  std::uint16_t device = 0;
};

struct Timeline {
  // It covers all the GPU's work. The last one only marks the end.
  std::vector<HostStretch> host;
  // By `issued`.
  std::vector<GpuWork> gpu;
  // On the host: the start of each step, and the end of the last. Empty if none is marked.
  std::vector<double> steps;
  // Of the time that other threads spent in collectives on the CPU.
  double cpu_collective_seconds = 0;
};

Timeline timeline_of(const Trace& trace, Contexts& contexts);

// Sets each stretch's `kind` and `blamed`, which depend on how long the stretches are.
void sort_out_stretches(Timeline& timeline, const Contexts& contexts);

}  // namespace funnel
