#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace funnel {

struct MountEntry {
  // "8:1".
  std::string device;
  // The folder of the file system that appears at the point.
  std::filesystem::path shown;
  std::filesystem::path point;
  std::string type;
  std::string source;
  std::string options;
};

// A process's, oldest first: a later one at the same point hides an earlier one.
std::vector<MountEntry> read_mounts(const std::filesystem::path& root,
                                    const std::filesystem::path& process = "self");

}  // namespace funnel
