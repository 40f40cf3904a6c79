// The CPU beyond its count of cores: NUMA, vector instructions, and the variables that limit them.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "experiment/doctor/plugin_probe.hpp"

namespace funnel::doctor {

struct NumaNode {
  int id = 0;
  std::set<int> cpus;
};

struct CpuLibrary {
  std::string name;
  std::string version;
  std::string path;
  // In the library's own words, or "none". Empty if it does not say.
  std::string vector_instructions;
  // The variables that are set, of those that limit it.
  std::vector<std::string> limited_by;
  std::string problem;
};

struct Processor {
  std::set<int> allowed_cpus;
  // What the cpuset would allow.
  std::set<int> available_cpus;
  std::vector<NumaNode> numa_nodes;
  // As in /proc/cpuinfo, oldest first.
  std::vector<std::string> vector_instructions;
  std::vector<CpuLibrary> libraries;
  std::map<std::string, std::string> variables;
};

Processor read_processor(const std::filesystem::path& root, PluginProbe& probe);

std::vector<Warning> processor_findings(const Processor& processor, const Machine& machine);

}  // namespace funnel::doctor
