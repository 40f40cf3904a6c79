#include "model/cuda/library_search.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "funnel/cpp/context.hpp"

namespace funnel::cuda {

namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

Paths listed_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value == nullptr ? "" : value);
  Paths paths;
  for (std::string path; std::getline(list, path, ':');) {
    // A relative path would make the working directory a source of code.
    if (path.starts_with('/')) {
      paths.push_back(fs::path(path + "/").parent_path());
    }
  }
  return paths;
}

// The pattern may have wildcards, and the base is taken as it is.
Paths matches(const fs::path& base, const std::string& pattern) {
  std::string escaped;
  for (const char letter : base.string()) {
    escaped += {'\\', letter};
  }
  glob_t found{};
  glob((escaped + "/" + pattern).c_str(), GLOB_BRACE, nullptr, &found);
  Paths paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// Toolkits and Python environments, the likeliest to be wanted first.
Paths prefixes() {
  Paths all;
  const auto add = [&all](const Paths& more) { all.insert(all.end(), more.begin(), more.end()); };
  for (const char* variable : {"FUNNEL_CUDA_PATH", "CUDA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    add(listed_in(variable));
  }
  add(matches("/usr/local", "cuda*"));
  for (const fs::path& folder : listed_in("PATH")) {
    if (std::error_code ignored; fs::exists(folder / "python3", ignored)) {
      all.push_back(folder.parent_path());
    }
  }
  for (const fs::path& home : listed_in("HOME")) {
    add(matches(home, "{.local,.pyenv/versions/*,*conda*,*conda*/envs/*,miniforge*/envs/*}"));
    add(matches(home, "{.venv,venv,.virtualenvs/*}"));
  }
  add(matches("/usr", "local"));
  add(matches("/opt", "{*,*/envs/*,*/.venv,*/venv}"));
  return all;
}

fs::path find_library(const std::string& name, Paths places = {}) {
  std::ranges::copy(prefixes(), std::back_inserter(places));
  for (const fs::path& prefix : places) {
    const Paths found = matches(
        prefix,
        "{,lib64/,lib/,nvidia/*/lib/,lib/python3*/{site,dist}-packages/nvidia/*/lib/}" + name);
    if (!found.empty()) {
      return found.front();
    }
  }
  throw Unavailable(name +
                    " was not found in the system or a Python environment. Set FUNNEL_CUDA_PATH "
                    "to the folder or environment that has it" +
                    (name == "libnvjpeg.so.13"   ? ", or pip install nvidia-nvjpeg"
                     : name == "libnvjpeg.so.12" ? ", or pip install nvidia-nvjpeg-cu12"
                                                 : ""));
}

void* load(const fs::path& file, std::set<std::string>& sought) {
  while (true) {
    if (void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
      return handle;
    }
    // The message starts with the library at fault: a bare name if it was not found.
    const std::string cause = dlerror();
    const std::string name = cause.substr(0, cause.find(':'));
    if (!name.starts_with("lib") || !sought.insert(name).second) {
      throw Unavailable(cause);
    }
    load(find_library(name), sought);
  }
}

}  // namespace

void* load_with_dependencies(const fs::path& file) {
  std::set<std::string> sought;
  return load(file, sought);
}

void load_by_name(const std::string& name, const fs::path& first_place) {
  if (dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) == nullptr) {
    load_with_dependencies(find_library(name, {first_place}));
  }
}

}  // namespace funnel::cuda
