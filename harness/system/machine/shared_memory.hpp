// /dev/shm, through which a DataLoader's workers pass their batches.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "core/spec/notes.hpp"

namespace funnel {

struct SharedMemory {
  std::uint64_t total_bytes = 0;
  std::uint64_t free_bytes = 0;
};

// A process's, with its own mounts. root is where proc/ is read.
std::optional<SharedMemory> read_shared_memory(const std::filesystem::path& root,
                                               const std::filesystem::path& process = "self");

// The finding small_shm, if it cannot hold the usual batches of this many workers.
std::optional<Warning> shared_memory_finding(const SharedMemory& memory, int workers);

}  // namespace funnel
