// Errors and handles of the CUDA runtime, and of the libraries on top of it.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "funnel/cpp/context.hpp"

namespace funnel::cuda {

[[noreturn]] inline void fail(const char* call, const std::string& cause, bool out_of_memory) {
  // Or the next call would report this error again.
  cudaGetLastError();
  if (out_of_memory) {
    throw OutOfMemory("out of GPU memory in " + std::string(call));
  }
  throw std::runtime_error(std::string(call) + " failed: " + cause);
}

inline std::string text_of(cudaError_t status) {
  return std::string(cudaGetErrorString(status)) + " (" + cudaGetErrorName(status) + ")";
}

inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    fail(call, text_of(status), status == cudaErrorMemoryAllocation);
  }
}

template <auto Destroy>
struct Destroyer {
  template <typename Handle>
  void operator()(Handle handle) const {
    Destroy(handle);
  }
};

template <typename Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

}  // namespace funnel::cuda

// Calls a function that returns a status, and names it if it fails.
#define FUNNEL_CHECKED(function, ...) check(function(__VA_ARGS__), #function)
