#include "targets/job/watch/libraries.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/system_files.hpp"

namespace funnel::watch {

namespace {

// How a file's name starts, and what that makes it.
using Sign = std::pair<std::string_view, const char*>;

constexpr Sign kLibrarySigns[] = {
    {"libcuda.so", "cuda"},    {"libcudart", "cuda"},
    {"libcublas", "cuda"},     {"libcudnn", "cuda"},
    {"libcufft", "cuda"},      {"libcusparse", "cuda"},
    {"libcusolver", "cuda"},   {"libnccl", "cuda"},
    {"libnvinfer", "cuda"},    {"libnvjpeg", "cuda"},
    {"libtorch_cuda", "cuda"}, {"libonnxruntime_providers_cuda", "cuda"},
    {"libOpenCL", "opencl"},   {"libnvidia-opencl", "opencl"},
    {"libamdhip64", "rocm"},   {"libtorch_hip", "rocm"},
    {"libopenblas", "blas"},   {"libscipy_openblas", "blas"},
    {"libmkl", "blas"},        {"libblas", "blas"},
    {"libcblas", "blas"},      {"libblis", "blas"},
    {"libflexiblas", "blas"},  {"libdnnl", "blas"},
    {"libgomp", "openmp"},     {"libiomp", "openmp"},
    {"libomp", "openmp"}};

constexpr Sign kFrameworkSigns[] = {{"libtorch_cpu", kPyTorch},
                                    {"libtensorflow", kTensorFlow},
                                    {"_pywrap_tensorflow", kTensorFlow},
                                    {"libonnxruntime", kOnnxRuntime},
                                    {"onnxruntime_pybind11", kOnnxRuntime}};

const char* meaning_of(std::string_view name, std::span<const Sign> signs) {
  const auto sign =
      std::ranges::find_if(signs, [name](const Sign& one) { return name.starts_with(one.first); });
  return sign == signs.end() ? nullptr : sign->second;
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

Mapped& Mapped::operator+=(const Mapped& other) {
  libraries.insert(other.libraries.begin(), other.libraries.end());
  frameworks.insert(other.frameworks.begin(), other.frameworks.end());
  devices.insert(other.devices.begin(), other.devices.end());
  python = python || other.python;
  return *this;
}

std::string Mapped::find(std::string_view prefix) const {
  for (const auto& [path, kind] : libraries) {
    if (file_name(path).starts_with(prefix)) {
      return path;
    }
  }
  return "";
}

bool Mapped::has_kind(std::string_view kind) const {
  return std::ranges::any_of(libraries,
                             [kind](const auto& library) { return library.second == kind; });
}

std::string Mapped::context_opener() const {
  // NVIDIA's OpenCL may load the CUDA driver by itself, so only CUDA's other libraries tell.
  const bool cuda_above_driver = std::ranges::any_of(libraries, [](const auto& library) {
    return library.second == "cuda" && !file_name(library.first).starts_with("libcuda.so");
  });
  if (has("libnvidia-opencl")) {
    return cuda_above_driver ? "" : "OpenCL";
  }
  return has("libcuda.so") ? "CUDA" : "";
}

Mapped mapped_in(std::string_view maps) {
  constexpr std::string_view kDeleted = " (deleted)";
  Mapped mapped;
  std::string_view last;
  for (const std::string_view line : system_files::pieces_of(maps, '\n')) {
    std::string_view path = line.substr(std::min(line.find('/'), line.size()));
    // An upgrade replaces files under a running process.
    path.remove_suffix(path.ends_with(kDeleted) ? kDeleted.size() : 0);
    if (path.empty() || std::exchange(last, path) == path) {
      continue;
    }
    const std::string_view name = file_name(path);
    if (path.starts_with("/dev/nvidia") || path.starts_with("/dev/dri/") || path == "/dev/kfd") {
      mapped.devices.emplace(path);
    }
    if (const char* kind = meaning_of(name, kLibrarySigns)) {
      mapped.libraries.emplace(path, kind);
    }
    if (const char* framework = meaning_of(name, kFrameworkSigns)) {
      mapped.frameworks.emplace(framework, path);
    }
    mapped.python = mapped.python || name.starts_with("python") || name.starts_with("libpython");
  }
  return mapped;
}

}  // namespace funnel::watch
