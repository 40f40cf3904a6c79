#pragma once

#include <filesystem>
#include <optional>

namespace funnel {

// If a path is a glob or has braces, and is no file's own name: the part of it that exists.
inline std::optional<std::filesystem::path> folder_of_pattern(const std::filesystem::path& path) {
  std::filesystem::path folder = path;
  for (std::error_code ignored;
       folder.has_relative_path() && !std::filesystem::exists(folder, ignored);) {
    folder = folder.parent_path();
  }
  const bool is_pattern =
      path.native().find_first_of("*?[{", folder.native().size()) != std::string::npos;
  return is_pattern ? std::optional(folder) : std::nullopt;
}

}  // namespace funnel
