#pragma once

#include <cstdint>
#include <filesystem>

namespace funnel {

// Machine's memory_bytes and available_bytes.
struct MemoryBudget {
  std::uint64_t total = 0;
  std::uint64_t available = 0;
};

MemoryBudget read_memory_budget(const std::filesystem::path& root);

}  // namespace funnel
