#include "targets/pipeline/plugin_host/inner_threads.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <initializer_list>
#include <map>

namespace funnel {

namespace {

using Setter = void (*)(int);

// dlsym searches the plugin's dependencies too.
std::vector<Setter> find_setters(const Library& library, std::initializer_list<const char*> names) {
  std::vector<Setter> setters;
  for (const char* name : names) {
    if (void* found = dlsym(library.handle, name)) {
      setters.push_back(reinterpret_cast<Setter>(found));
    }
  }
  return setters;
}

}  // namespace

void size_process_pools(std::span<const StageSpec> stages) {
  constexpr const char* kOpenCv = "_ZN2cv13setNumThreadsEi";
  std::map<Setter, int> wanted;
  for (const StageSpec& stage : stages) {
    for (const Setter setter :
         find_setters(load_library(stage.library), {kOpenCv, "openblas_set_num_threads"})) {
      wanted[setter] = std::max(wanted[setter], stage.inner_threads);
    }
  }
  // Resizing a pool restarts its threads.
  static std::map<Setter, int> current;
  for (const auto& [setter, threads] : wanted) {
    if (current[setter] != threads) {
      setter(threads);
      current[setter] = threads;
    }
  }
}

ThreadPools::ThreadPools(const Stage& stage)
    : setters_(find_setters(stage.library(), {"omp_set_num_threads", "MKL_Set_Num_Threads_Local"})),
      threads_(stage.spec().inner_threads) {}

void ThreadPools::apply() const {
  for (const Setter setter : setters_) {
    setter(threads_);
  }
}

}  // namespace funnel
