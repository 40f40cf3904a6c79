// All that can be seen of the way to a GPU, before any of it is judged.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "experiment/doctor/plugin_probe.hpp"
#include "system/gpu/nvml.hpp"

namespace funnel::doctor {

struct PciCard {
  std::string bus_id;
  // The kernel's driver that holds it, such as "nvidia" or "nouveau". Empty if none does.
  std::string driver;
};

struct Gpu {
  GpuIdentity identity;
  // Before doctor's own computation.
  GpuState state;
  bool computed_on = false;

  // An idle link steps down by design.
  [[nodiscard]] bool is_under_load() const { return state.utilization_percent >= 30; }
  // "8.6", or empty.
  [[nodiscard]] std::string capability_text() const;
};

struct UserDriver {
  // Of libcuda.so.1: its real file, or else what the loader said.
  std::string path;
  std::string load_error;
  std::optional<Nvml::Failure> nvml_failure;
  // By the name of NVML's file, and as NVML tells it.
  std::string nvml_version;
  std::string reported_version;
  std::vector<Gpu> gpus;
};

struct GpuEvidence {
  bool wsl = false;
  bool pci_is_listed = false;
  std::vector<PciCard> cards;
  bool kernel_driver = false;
  std::string kernel_version;
  bool device_files_refused = false;
  // Nullopt if it hung.
  std::optional<UserDriver> driver;
  std::optional<std::string> visible_devices;
  // These are asked only if the driver's library loads.
  std::optional<Probed> runtime;
  std::optional<Probed> cublas;
  std::optional<Probed> cudnn;
  // NVML's, or else the PCI bus's, with the one that CUDA used.
  std::vector<Gpu> gpus;
};

inline constexpr double kDriverAnswerSeconds = 60;

GpuEvidence gather_gpu_evidence(const std::filesystem::path& root, PluginProbe& probe);

}  // namespace funnel::doctor
