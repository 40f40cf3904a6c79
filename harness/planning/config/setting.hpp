#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/value.hpp"
#include "core/spec/descriptor.hpp"

namespace funnel {

// A value as the user gave it. Its type is not known until the plugin that takes it is.
struct Setting {
  // JSON from a config, or the text from a command line.
  std::string text;
  bool from_command_line = false;
  // "sweep.json:3:14: pipeline[0].cache", or "--set".
  std::string place;

  // A path becomes absolute, from config_dir or the working directory.
  [[nodiscard]] Value as(const ParamSpec& spec, const std::filesystem::path& config_dir = {}) const;
  [[noreturn]] void reject(const std::string& cause) const;
};

ParamSpec typed_spec(std::string name, std::uint32_t type);
ParamSpec ranged_spec(std::string name, std::uint32_t type, double min, double max);

// The setting as an absolute path. Rejects one that does not exist.
std::filesystem::path existing_path(const Setting& setting,
                                    const std::filesystem::path& config_dir);

}  // namespace funnel
