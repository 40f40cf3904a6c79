// What PyTorch's profiler recorded. Times are in seconds, from an arbitrary moment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace funnel {

// Into Trace::names. The first is empty.
using NameId = std::uint32_t;

// Of events that start and end together, those of an earlier kind enclose the others.
enum class HostEventKind : std::uint8_t { python, annotation, op, gpu_call };

struct HostEvent {
  double start = 0;
  double end = 0;
  // Of a call to the GPU's driver: the same as that of the work which it launched.
  std::int64_t correlation = 0;
  NameId name = 0;
  // Older versions give each operator its Python frames, the innermost first, with ';' between.
  NameId stack = 0;
  std::uint32_t thread = 0;
  // Of a Python call, if it was recorded: the line that made it.
  std::uint32_t called_from : 24 = 0;
  HostEventKind kind : 8 = HostEventKind::op;
};

struct GpuEvent {
  double start = 0;
  double end = 0;
  std::int64_t correlation = 0;
  NameId name = 0;
  // No two devices share one.
  std::uint32_t stream = 0;
  // Or a memset.
  bool is_copy = false;
  std::uint16_t device = 0;
};

struct Trace {
  std::vector<std::string> names{""};
  // By their starts, the outer one first.
  std::vector<HostEvent> host;
  std::vector<GpuEvent> gpu;
  // The name of the first GPU that did any of that work.
  std::string device;
  std::optional<int> rank;
  std::optional<int> world_size;
  // If they are known. Otherwise a frame is the user's unless it is a known library's.
  std::optional<std::vector<std::string>> users_files;
};

}  // namespace funnel
