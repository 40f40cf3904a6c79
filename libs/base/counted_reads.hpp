#pragma once

#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace funnel {

// The bytes that the calling thread has had fetched from storage so far.
inline std::uint64_t thread_storage_bytes() {
  // This is read_bytes of /proc/thread-self/io in sectors, for one system call in place of three.
  constexpr std::uint64_t kSectorBytes = 512;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return static_cast<std::uint64_t>(usage.ru_inblock) * kSectorBytes;
}

// Whether a read of this path that adds nothing to the reader's read_bytes came from memory.
inline bool storage_reads_are_counted(const char* path) {
  // The reading thread itself sends these file systems' requests to the disk, or they have no disk.
  // Others (FUSE, 9p, virtiofs, ZFS, and NFS in some kernels) fetch data without charging for it.
  constexpr std::array<std::uint32_t, 8> kCounted{
      EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
      MSDOS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,       RAMFS_MAGIC};
  struct statfs file_system{};
  return access("/proc/self/io", F_OK) == 0 && statfs(path, &file_system) == 0 &&
         std::ranges::count(kCounted, static_cast<std::uint32_t>(file_system.f_type)) > 0;
}

}  // namespace funnel
