#include "sampler/proc_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <utility>

namespace funnel::sampling {
namespace {

std::atomic<int> kept_files = 0;

}  // namespace

ProcFile::ProcFile(std::string path, double share) : path_(std::move(path)), share_(share) {}

ProcFile::~ProcFile() { kept_files -= kept_ ? 1 : 0; }

std::size_t ProcFile::read(Address offset, std::span<char> into) {
  FileDescriptor opened;
  if (!kept_) {
    opened = FileDescriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!opened) {
      return 0;
    }
    // Each open file also holds a page of the kernel's memory.
    if (kept_files < share_ * static_cast<double>(std::min(sysconf(_SC_OPEN_MAX), 8192L))) {
      std::swap(kept_, opened);
      ++kept_files;
    }
  }
  errno = 0;
  const ssize_t got =
      pread((kept_ ? kept_ : opened).get(), into.data(), into.size(), static_cast<off_t>(offset));
  return got > 0 ? static_cast<std::size_t>(got) : 0;
}

std::string ProcFile::text() {
  std::array<char, 128> buffer{};
  return {buffer.data(), read(0, buffer)};
}

}  // namespace funnel::sampling
