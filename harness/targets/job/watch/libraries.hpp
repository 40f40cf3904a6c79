// What a process's memory map shows that it has loaded. That is no proof of use.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace funnel::watch {

inline constexpr const char* kPyTorch = "PyTorch";
inline constexpr const char* kTensorFlow = "TensorFlow";
inline constexpr const char* kOnnxRuntime = "ONNX Runtime";

struct Mapped {
  // By path: "cuda", "opencl", "rocm", "blas" or "openmp".
  std::map<std::string, std::string> libraries;
  // By name: the path of the library that shows it.
  std::map<std::string, std::string> frameworks;
  // Paths of GPU device files. NVIDIA's are mapped once a context exists.
  std::set<std::string> devices;
  bool python = false;

  Mapped& operator+=(const Mapped& other);
  // The path of a library whose file name starts so, or nothing.
  [[nodiscard]] std::string find(std::string_view prefix) const;
  [[nodiscard]] bool has(std::string_view prefix) const { return !find(prefix).empty(); }
  [[nodiscard]] bool has_kind(std::string_view kind) const;
  // No NVIDIA context exists without one of the driver's libraries.
  [[nodiscard]] bool has_driver() const { return has("libcuda.so") || has("libnvidia-opencl"); }
  [[nodiscard]] bool suggests_context() const { return devices.contains("/dev/nvidia-uvm"); }
  // "CUDA" or "OpenCL", or nothing if both or neither could have opened a context.
  [[nodiscard]] std::string context_opener() const;
};

// From the text of proc/PID/maps.
Mapped mapped_in(std::string_view maps);

}  // namespace funnel::watch
