// NVIDIA's driver as the file system shows it, and the variable that hides its GPUs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/spec/notes.hpp"

namespace funnel {

// Nullopt if the module is not loaded; empty if it gives no version. root is where proc/ and sys/
// are read.
std::optional<std::string> kernel_driver_version(const std::filesystem::path& root);

// Whether CUDA could reach a GPU at all: through that module, or through WSL's.
bool has_kernel_driver(const std::filesystem::path& root);

// "580.65.06" for a library of the driver that is, or links to, libcuda.so.580.65.06. Else empty.
std::string version_in_library_name(const std::filesystem::path& library);

// The same for NVML, once Nvml::open has tried it, even without success.
std::string loaded_nvml_version();

// The finding driver_mismatch, if both versions are known and differ.
std::optional<Warning> driver_mismatch(const std::string& kernel, const std::string& user_space);

// The finding gpu_hidden, if this value of CUDA_VISIBLE_DEVICES leaves no GPU. gpus is how many
// there are.
std::optional<Warning> hidden_gpus(const std::optional<std::string>& visible_devices,
                                   std::optional<std::size_t> gpus);

}  // namespace funnel
