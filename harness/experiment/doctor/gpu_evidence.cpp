#include "experiment/doctor/gpu_evidence.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>

#include "base/system_files.hpp"
#include "experiment/doctor/deadline.hpp"
#include "system/gpu/driver.hpp"

namespace funnel::doctor {

namespace {

namespace fs = std::filesystem;

void read_pci_bus(const fs::path& root, GpuEvidence& evidence) {
  std::error_code ignored;
  for (const fs::path& device : fs::directory_iterator(root / "sys/bus/pci/devices", ignored)) {
    evidence.pci_is_listed = true;
    // NVIDIA's display controllers, and not the sound devices and bridges beside them.
    if (system_files::text_of(device / "vendor") == "0x10de" &&
        system_files::text_of(device / "class").starts_with("0x03")) {
      std::string id = device.filename();
      std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::toupper(c); });
      evidence.cards.push_back({id, fs::read_symlink(device / "driver", ignored).filename()});
    }
  }
  std::ranges::sort(evidence.cards, {}, &PciCard::bus_id);
}

// Loading the library does not start CUDA.
void load_libcuda(UserDriver& driver) {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  const link_map* loaded = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) {
    driver.load_error = dlerror();
    return;
  }
  std::error_code error;
  const fs::path real = fs::canonical(loaded->l_name, error);
  driver.path = error ? loaded->l_name : real.string();
}

UserDriver ask_user_driver() {
  UserDriver driver;
  load_libcuda(driver);
  Nvml::Failure failure{};
  const std::unique_ptr<Nvml> nvml = Nvml::open(&failure);
  driver.nvml_version = loaded_nvml_version();
  if (!nvml) {
    driver.nvml_failure = failure;
    return driver;
  }
  driver.reported_version = nvml->driver_version();
  for (const Nvml::Device device : nvml->devices()) {
    Gpu& gpu = driver.gpus.emplace_back(Gpu{nvml->identify(device), nvml->read(device)});
    if (gpu.identity.mig) {
      gpu.state.utilization_percent.reset();
    }
  }
  return driver;
}

std::vector<Gpu> known_gpus(const GpuEvidence& evidence) {
  std::vector<Gpu> gpus = evidence.driver ? evidence.driver->gpus : std::vector<Gpu>{};
  // A container sees all the host's cards on the bus, and only its own through NVML.
  if (gpus.empty()) {
    for (const PciCard& card : evidence.cards) {
      gpus.push_back({.identity = {.bus_id = card.bus_id}});
    }
  }
  const std::string used = evidence.runtime ? evidence.runtime->fact(FUNNEL_FACT_PCI_BUS_ID) : "";
  if (used.empty()) {
    return gpus;
  }
  auto gpu = std::ranges::find(gpus, used, [](const Gpu& one) { return one.identity.bus_id; });
  if (gpu == gpus.end()) {
    gpu = gpus.insert(gpu, {.identity = {.bus_id = used}});
  }
  gpu->computed_on = true;
  if (gpu->identity.name.empty()) {
    gpu->identity.name = evidence.runtime->fact(FUNNEL_FACT_DEVICE);
    gpu->identity.compute_capability = std::lround(
        10 * std::strtod(evidence.runtime->fact("compute_capability").c_str(), nullptr));
  }
  return gpus;
}

}  // namespace

std::string Gpu::capability_text() const {
  const std::optional<int>& both = identity.compute_capability;
  return both ? fmt::format("{}.{}", *both / 10, *both % 10) : "";
}

GpuEvidence gather_gpu_evidence(const fs::path& root, PluginProbe& probe) {
  const std::string release = system_files::text_of(root / "proc/sys/kernel/osrelease");
  GpuEvidence evidence{
      .wsl = release.find("icrosoft") != std::string::npos,
      .kernel_driver = has_kernel_driver(root),
      .kernel_version = kernel_driver_version(root).value_or(""),
      .device_files_refused =
          access((root / "dev/nvidiactl").c_str(), R_OK | W_OK) != 0 && errno == EACCES,
      .driver = answer_within(kDriverAnswerSeconds, ask_user_driver)};
  read_pci_bus(root, evidence);
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    evidence.visible_devices = visible;
  }
  if (evidence.driver && !evidence.driver->path.empty()) {
    evidence.runtime = probe.ask("h2d", "cuda", "libcudart.so");
    if (!evidence.runtime->unavailable) {
      evidence.cublas = probe.ask("gemm", "cublas", "libcublas.so");
      evidence.cudnn = probe.ask("conv", "cudnn", "libcudnn.so");
    }
  }
  evidence.gpus = known_gpus(evidence);
  return evidence;
}

}  // namespace funnel::doctor
