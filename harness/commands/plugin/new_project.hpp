// The project that `funnel plugin new` writes, from a folder of examples/templates/.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace funnel {

struct Project {
  // Content by file name.
  std::map<std::string, std::string> files;
  // From the project's folder: the built plugin, and the shell commands that build and run it.
  std::string library;
  std::vector<std::string> commands;
};

// backend names the template too. program is the running one, whose files the project uses.
Project make_project(const std::string& stage, const std::string& backend,
                     const std::filesystem::path& program);

// Writes every file or none, and never replaces one.
void write_project(const Project& project, const std::filesystem::path& folder);

}  // namespace funnel
