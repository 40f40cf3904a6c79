#include "model/cuda/backend.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <vector>

#include "model/cuda/library_search.hpp"

namespace funnel::cuda {

namespace {

namespace fs = std::filesystem;

// cuda13, cuda12 and so on, beside this plugin, the newest first.
std::vector<fs::path> module_folders() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&module_folders), &self);
  std::vector<fs::path> folders;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(fs::canonical(self.dli_fname).parent_path())) {
    if (entry.is_directory() && entry.path().filename().string().starts_with("cuda")) {
      folders.push_back(entry.path());
    }
  }
  std::ranges::sort(folders, std::greater{});
  return folders;
}

template <typename Module>
Module* open_module(const fs::path& folder, const std::string& name) {
  const fs::path file = folder / (name + ".so");
  if (!fs::exists(file)) {
    throw Unavailable("this Funnel was built without " + name);
  }
  void* entry = dlsym(load_with_dependencies(file), "funnel_cuda_module");
  if (entry == nullptr) {
    throw Unavailable(file.string() + " is not one of Funnel's modules");
  }
  return static_cast<Module*>(reinterpret_cast<decltype(&funnel_cuda_module)>(entry)());
}

void* load_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (driver == nullptr) {
    const std::string cause = dlerror();
    throw Unavailable(cause.starts_with("libcuda.so.1:") ? "no NVIDIA driver (libcuda.so.1)"
                                                         : "the NVIDIA driver is broken: " + cause);
  }
  return driver;
}

}  // namespace

void require_gpu() {
  const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(load_driver(), "cuInit"));
  if (start == nullptr || start(0) != 0) {
    throw Unavailable("the NVIDIA driver offers no GPU. funnel doctor says why");
  }
}

Modules load_modules(const char* library) {
  load_driver();
  std::string reasons;
  for (const fs::path& folder : module_folders()) {
    try {
      Modules modules{open_module<Runtime>(folder, "runtime")};
      if (library != nullptr && library == std::string_view(Nvjpeg::kLibrary)) {
        modules.jpeg = open_module<JpegLibrary>(folder, library);
      } else if (library != nullptr) {
        modules.library = open_module<model::Library>(folder, library);
        model::require_support(*modules.library, modules.runtime->info(0));
      }
      return modules;
    } catch (const Unavailable& error) {
      if (reasons.find(error.what()) == std::string::npos) {
        reasons += (reasons.empty() ? "" : "; ") + std::string(error.what());
      }
    }
  }
  throw Unavailable(reasons.empty() ? "this Funnel was built without CUDA" : reasons);
}

}  // namespace funnel::cuda
