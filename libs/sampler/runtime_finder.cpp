#include "sampler/runtime_finder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "base/system_files.hpp"

namespace funnel::sampling {
namespace {

constexpr std::size_t kMostRemembered = 1024;

// Empty unless it is a regular file.
std::string inode_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return {};
  }
  return std::to_string(status.st_dev) + ' ' + std::to_string(status.st_ino) + ' ' +
         std::to_string(status.st_mtime);
}

}  // namespace

std::optional<Runtime> RuntimeFinder::find(const std::string& folder) {
  if (by_start_.size() + by_inode_.size() > kMostRemembered) {
    *this = {};
  }
  // auxv holds the random addresses of an exec, and forks inherit it. They are spared the maps,
  // which are long in a process with large libraries.
  const auto start_of = [&folder] {
    return inode_of(folder + "/exe") + read_file(folder + "/auxv").value_or("");
  };
  const std::string start = start_of();
  if (const auto known = by_start_.find(start); known != by_start_.end()) {
    return known->second;
  }
  const std::optional<Runtime> runtime = search_maps(folder);
  if (!runtime || start != start_of()) {
    return std::nullopt;
  }
  return by_start_[start] = *runtime;
}

std::optional<Runtime> RuntimeFinder::search_maps(const std::string& folder) {
  std::error_code ignored;
  const std::string program = std::filesystem::read_symlink(folder + "/exe", ignored);
  const std::string maps = read_file(folder + "/maps").value_or("");
  const std::string root = folder + "/root";
  for (const std::string_view line : system_files::pieces_of(maps, '\n')) {
    const std::size_t slash = line.find('/');
    if (slash == std::string_view::npos || line.find("p 00000000 ") > slash) {
      continue;
    }
    const std::string path(line.substr(slash));
    std::optional<PythonImage> image;
    if (path == program) {
      image = image_of(folder + "/exe");
    } else if (path.find("python", path.rfind('/')) != std::string::npos &&
               path.find(".cpython-") == std::string::npos) {
      // In a container the path starts at its root, and after a chroot at ours.
      image = image_of(inode_of(root + path).empty() ? path : root + path);
    }
    if (image) {
      const Address start = std::strtoull(std::string(line.substr(0, slash)).c_str(), nullptr, 16);
      return Runtime{image->minor_version, start + image->runtime_offset};
    }
  }
  return std::nullopt;
}

std::optional<PythonImage> RuntimeFinder::image_of(const std::string& path) {
  if (inode_of(path).empty()) {
    return std::nullopt;
  }
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) {
    return std::nullopt;
  }
  // Of the open file, since an exec may have changed where the path leads.
  const auto [known, is_new] =
      by_inode_.try_emplace(inode_of("/proc/self/fd/" + std::to_string(file.get())));
  if (is_new) {
    known->second = read_python_image(file.get());
  }
  return known->second;
}

}  // namespace funnel::sampling
