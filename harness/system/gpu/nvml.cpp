#include "system/gpu/nvml.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace funnel {

namespace {

// NVML's own layouts and numbers, which it keeps stable. Its header is not a part of every toolkit.
struct Utilization {
  unsigned kernels;
  unsigned memory;
};
struct MemoryUse {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};
// Unlike the first version, it does not count the driver's reserve as used.
struct MemoryUseV2 {
  unsigned version = sizeof(MemoryUseV2) | (2U << 24U);
  unsigned long long total = 0;
  unsigned long long reserved = 0;
  unsigned long long free = 0;
  unsigned long long used = 0;
};
struct PciInfo {
  std::array<char, 16> legacy_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> id;
};
// How every version of a process's record starts.
struct ProcessRecord {
  unsigned pid;
  unsigned long long memory;
};
struct UtilizationSample {
  unsigned pid;
  unsigned long long microseconds;
  unsigned kernels;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
};
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kNoPermission = 4;
constexpr int kNotFound = 6;
constexpr int kInsufficientSize = 7;
constexpr int kDriverNotLoaded = 9;
constexpr int kFunctionNotFound = 13;
constexpr int kVersionMismatch = 18;

Nvml::Failure failure_of(int status) {
  switch (status) {
    case kNoPermission:
      return Nvml::Failure::no_permission;
    case kDriverNotLoaded:
      return Nvml::Failure::no_driver;
    case kVersionMismatch:
      return Nvml::Failure::version_mismatch;
    default:
      return Nvml::Failure::other;
  }
}

}  // namespace

template <typename... Arguments>
int Nvml::call(const char* name, Arguments... arguments) const {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  return function == nullptr ? kFunctionNotFound : function(arguments...);
}

template <typename Answer, typename... Arguments>
std::optional<Answer> Nvml::ask(const char* name, Arguments... arguments) const {
  Answer answer{};
  return call(name, arguments..., &answer) == 0 ? std::optional(answer) : std::nullopt;
}

template <typename... Arguments>
std::string Nvml::text(const char* name, Arguments... arguments) const {
  std::array<char, 128> letters{};
  return call(name, arguments..., letters.data(), unsigned{letters.size() - 1}) == 0
             ? letters.data()
             : "";
}

std::unique_ptr<Nvml> Nvml::open(Failure* why_not) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* init = library == nullptr ? nullptr : dlsym(library, "nvmlInit_v2");
  const int status = init == nullptr ? kFunctionNotFound : reinterpret_cast<int (*)()>(init)();
  if (status != 0) {
    if (why_not != nullptr) {
      *why_not = library == nullptr ? Failure::no_library : failure_of(status);
    }
    return nullptr;
  }
  return std::unique_ptr<Nvml>(new Nvml(library));
}

Nvml::~Nvml() { call("nvmlShutdown"); }

std::vector<Nvml::Device> Nvml::devices() const {
  std::vector<Device> all;
  const unsigned count = ask<unsigned>("nvmlDeviceGetCount_v2").value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    if (const auto device = ask<Device>("nvmlDeviceGetHandleByIndex_v2", index)) {
      all.push_back(*device);
    }
  }
  return all;
}

Nvml::Device Nvml::device_at(const std::string& bus_id) const {
  return ask<Device>("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str()).value_or(nullptr);
}

std::optional<double> Nvml::utilization_percent(Device device) const {
  const auto rates = ask<Utilization>("nvmlDeviceGetUtilizationRates", device);
  return rates ? std::optional<double>(rates->kernels) : std::nullopt;
}

// Asking for no records gives their number, whatever size this driver's records have.
std::optional<unsigned> Nvml::process_count(Device device) const {
  unsigned count = 0;
  const int status =
      call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, static_cast<void*>(nullptr));
  return status == 0 || status == kInsufficientSize ? std::optional(count) : std::nullopt;
}

GpuState Nvml::read(Device device) const {
  GpuState state{
      .utilization_percent = utilization_percent(device),
      .sm_clock_mhz = ask<unsigned>("nvmlDeviceGetClockInfo", device, kSmClock),
      .max_sm_clock_mhz = ask<unsigned>("nvmlDeviceGetMaxClockInfo", device, kSmClock),
      .memory_clock_mhz = ask<unsigned>("nvmlDeviceGetClockInfo", device, kMemoryClock),
      .throttle_bits = ask<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons", device),
      .pcie_generation = ask<unsigned>("nvmlDeviceGetCurrPcieLinkGeneration", device),
      .pcie_width = ask<unsigned>("nvmlDeviceGetCurrPcieLinkWidth", device),
      .max_pcie_generation = ask<unsigned>("nvmlDeviceGetMaxPcieLinkGeneration", device),
      .max_pcie_width = ask<unsigned>("nvmlDeviceGetMaxPcieLinkWidth", device),
      .processes = process_count(device)};
  const auto take = [&state](const auto& memory) {
    if (memory) {
      state.memory_used_bytes = memory->used;
      state.memory_total_bytes = memory->total;
    }
    return memory.has_value();
  };
  if (!take(ask<MemoryUseV2>("nvmlDeviceGetMemoryInfo_v2", device))) {
    take(ask<MemoryUse>("nvmlDeviceGetMemoryInfo", device));
  }
  return state;
}

GpuIdentity Nvml::identify(Device device) const {
  GpuIdentity identity{.name = text("nvmlDeviceGetName", device),
                       .uuid = text("nvmlDeviceGetUUID", device)};
  if (const auto pci = ask<PciInfo>("nvmlDeviceGetPciInfo_v3", device)) {
    identity.bus_id = fmt::format("{:04X}:{:02X}:{:02X}.0", pci->domain, pci->bus, pci->device);
  }
  int major = 0;
  if (const auto minor = ask<int>("nvmlDeviceGetCudaComputeCapability", device, &major)) {
    identity.compute_capability = (10 * major) + *minor;
  }
  unsigned current = 0;
  identity.mig = ask<unsigned>("nvmlDeviceGetMigMode", device, &current) && current != 0;
  return identity;
}

std::string Nvml::driver_version() const { return text("nvmlSystemGetDriverVersion"); }

std::optional<std::vector<GpuProcess>> Nvml::process_list(const std::string& function,
                                                          Device device) const {
  const auto has = [this](const std::string& name) {
    return dlsym(library_, name.c_str()) != nullptr;
  };
  std::string name = function;
  std::size_t record_bytes = 16;
  if (has(function + "_v3")) {
    name += "_v3";
    // Early R535 drivers had longer records under the same name.
    const bool longer =
        has("nvmlDeviceGetConfComputeMemSizeInfo") && !has("nvmlDeviceGetRunningProcessDetailList");
    record_bytes = longer ? 32 : 24;
  } else if (has(function + "_v2")) {
    name += "_v2";
    record_bytes = 24;
  }
  // Processes may start between two calls.
  for (unsigned capacity = 64; capacity <= 1U << 16U; capacity *= 8) {
    std::vector<std::uint64_t> records(std::size_t{capacity} * 4);
    unsigned count = capacity;
    const int status = call(name.c_str(), device, &count, records.data());
    if (status == kInsufficientSize) {
      continue;
    }
    if (status != 0) {
      break;
    }
    std::vector<GpuProcess> found;
    for (unsigned index = 0; index < std::min(count, capacity); ++index) {
      ProcessRecord record{};
      std::memcpy(&record, &records[index * record_bytes / 8], sizeof record);
      // Some drivers give a container zero for "unknown".
      const bool known = record.memory != ~0ULL && record.memory != 0;
      found.push_back({record.pid, known ? std::optional(record.memory) : std::nullopt});
    }
    return found;
  }
  return std::nullopt;
}

std::optional<std::vector<GpuProcess>> Nvml::processes(Device device) const {
  auto all = process_list("nvmlDeviceGetComputeRunningProcesses", device);
  for (const char* function :
       {"nvmlDeviceGetGraphicsRunningProcesses", "nvmlDeviceGetMPSComputeRunningProcesses"}) {
    for (const GpuProcess& process :
         process_list(function, device).value_or(std::vector<GpuProcess>{})) {
      if (all && std::ranges::count(*all, process.pid, &GpuProcess::pid) == 0) {
        all->push_back(process);
      }
    }
  }
  return all;
}

std::optional<std::vector<ProcessUtilization>> Nvml::process_utilization(
    Device device, std::uint64_t after_microseconds) const {
  std::vector<UtilizationSample> samples(1024);
  auto count = static_cast<unsigned>(samples.size());
  const int status = call("nvmlDeviceGetProcessUtilization", device, samples.data(), &count,
                          static_cast<unsigned long long>(after_microseconds));
  if (status != 0 && status != kNotFound) {
    return std::nullopt;
  }
  samples.resize(status == 0 ? std::min<std::size_t>(count, samples.size()) : 0);
  std::vector<ProcessUtilization> found;
  for (const UtilizationSample& sample : samples) {
    if (sample.pid != 0 && sample.kernels <= 100) {
      found.push_back({sample.pid, static_cast<double>(sample.kernels), sample.microseconds});
    }
  }
  return found;
}

std::optional<double> Nvml::pcie_bytes_per_second(Device device, bool to_gpu) const {
  // The counters are the card's: 0 is what it sends, and 1 what it receives.
  const auto kilobytes = ask<unsigned>("nvmlDeviceGetPcieThroughput", device, to_gpu ? 1 : 0);
  return kilobytes ? std::optional(*kilobytes * 1000.0) : std::nullopt;
}

}  // namespace funnel
