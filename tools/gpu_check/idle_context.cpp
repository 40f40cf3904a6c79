#include "gpu_check/idle_context.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "base/error.hpp"

namespace funnel::gpu_check {

namespace {

template <typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr) {
    throw Error(ErrorKind::unavailable, dlerror());
  }
  if (const int status = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
      status != 0) {
    throw Error(ErrorKind::failed, fmt::format("{} gave the status {}", name, status));
  }
}

}  // namespace

void hold_idle_context() {
  int device = 0;
  void* context = nullptr;
  call_driver("cuInit", 0U);
  call_driver("cuDeviceGet", &device, 0);
  call_driver("cuDevicePrimaryCtxRetain", &context, device);
  std::this_thread::sleep_for(std::chrono::seconds(4));
}

}  // namespace funnel::gpu_check
