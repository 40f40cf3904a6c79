#pragma once

#include <map>
#include <optional>
#include <string>

#include "sampler/elf_symbols.hpp"
#include "sampler/proc_file.hpp"

namespace funnel::sampling {

struct Runtime {
  int minor_version = 0;
  // Of _PyRuntime.
  Address address = 0;
};

// Finds the CPython in a process, be it in the program itself or in a libpython.
class RuntimeFinder {
 public:
  // folder is proc/PID.
  std::optional<Runtime> find(const std::string& folder);

 private:
  std::optional<Runtime> search_maps(const std::string& folder);
  std::optional<PythonImage> image_of(const std::string& path);

  std::map<std::string, std::optional<PythonImage>> by_inode_;
  std::map<std::string, Runtime> by_start_;
};

}  // namespace funnel::sampling
