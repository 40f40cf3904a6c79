#include "system/machine/shared_memory.hpp"

#include <fmt/core.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cmath>

#include "base/system_files.hpp"
#include "base/text.hpp"
#include "system/machine/mounts.hpp"

namespace funnel {

std::optional<SharedMemory> read_shared_memory(const std::filesystem::path& root,
                                               const std::filesystem::path& process) {
  struct statvfs space{};
  if (statvfs((root / "proc" / process / "root/dev/shm").c_str(), &space) == 0 &&
      space.f_blocks > 0) {
    return SharedMemory{space.f_blocks * space.f_frsize, space.f_bavail * space.f_frsize};
  }
  // Another user's root cannot be entered, but its mounts can be read.
  std::optional<SharedMemory> found;
  for (const MountEntry& mount : read_mounts(root, process)) {
    for (const std::string_view option : system_files::pieces_of(mount.options, ',')) {
      if (mount.point == "/dev/shm" && option.starts_with("size=") && option.ends_with('k')) {
        const std::uint64_t bytes =
            1024 * system_files::to_number(option.substr(5, option.size() - 6)).value_or(0);
        found = bytes > 0 ? std::optional(SharedMemory{bytes, bytes}) : std::nullopt;
      }
    }
  }
  return found;
}

std::optional<Warning> shared_memory_finding(const SharedMemory& memory, int workers) {
  constexpr double kBatchBytes = 64.0 * 3 * 224 * 224 * sizeof(float);
  constexpr double kMebibyte = 1U << 20U;
  // Each worker keeps two batches ready.
  const double needed = 2 * kBatchBytes * std::max(workers, 1);
  if (static_cast<double>(memory.total_bytes) >= needed) {
    return std::nullopt;
  }
  return Warning{
      "small_shm",
      fmt::format(
          "/dev/shm has {:.0f} MiB. A batch of 64 float images of 224×224 takes {:.0f} MiB, and a "
          "DataLoader with {} keeps {:.0f} MiB of them there; when it is full, workers die of a "
          "bus "
          "error. Start the container with --shm-size={:.0f}g, or --ipc=host.",
          static_cast<double>(memory.total_bytes) / kMebibyte, kBatchBytes / kMebibyte,
          counted(std::max(workers, 1), "worker"), needed / kMebibyte,
          std::ceil(4 * needed / kMebibyte / 1024))};
}

}  // namespace funnel
