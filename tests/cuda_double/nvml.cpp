// A stand-in for NVML that answers from a JSON file. It declares NVML's types itself, since the
// CUDA toolkit may lack nvml.h.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

namespace nvml_double {

enum Status : int {
  kSuccess = 0,
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNotFound = 6,
  kInsufficientSize = 7,
  kDriverNotLoaded = 9,
  kGpuIsLost = 15,
  kVersionMismatch = 18,
};

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct MemoryV2 {
  unsigned version;
  unsigned long long total;
  unsigned long long reserved;
  unsigned long long free;
  unsigned long long used;
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct Process {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct ProcessSample {
  unsigned pid;
  unsigned long long microseconds;
  unsigned sm;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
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

// A handle points at its own index in kHandles.
using Device = const char*;

namespace {

using Json = nlohmann::json;

constexpr std::array<char, 64> kHandles{};
std::atomic<int> initialisations = 0;

Json read_state() {
  const char* path = std::getenv("NVML_DOUBLE_STATE");
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      path == nullptr ? nullptr : std::fopen(path, "re"), std::fclose);
  return file ? Json::parse(file.get(), nullptr, false) : Json();
}

// Runs a query on the file as it is now. A query that asks for a missing key is not supported.
template <typename Query>
Status with_state(const Query& query) {
  if (initialisations == 0) {
    return kUninitialized;
  }
  const Json state = read_state();
  try {
    return state.is_object() ? query(state) : kGpuIsLost;
  } catch (const Json::out_of_range&) {
    return kNotSupported;
  }
}

template <typename Query>
Status with_gpu(Device device, const void* output, const Query& query) {
  return with_state([&](const Json& state) {
    const std::size_t index = reinterpret_cast<std::uintptr_t>(device) -
                              reinterpret_cast<std::uintptr_t>(kHandles.data());
    if (index >= kHandles.size() || output == nullptr) {
      return kInvalidArgument;
    }
    return index < state.at("gpus").size() ? query(state.at("gpus").at(index)) : kGpuIsLost;
  });
}

template <typename Number>
Status number(Device device, const char* key, Number* output) {
  return with_gpu(device, output, [&](const Json& gpu) {
    gpu.at(key).get_to(*output);
    return kSuccess;
  });
}

Status copy_text(const Json& value, char* output, unsigned capacity) {
  const auto text = value.get<std::string>();
  if (text.size() >= capacity) {
    return kInsufficientSize;
  }
  std::memcpy(output, text.c_str(), text.size() + 1);
  return kSuccess;
}

// As numbers, since CUDA writes the domain with four digits and NVML with eight.
bool parse_bus_id(const char* text, std::array<unsigned, 4>& id) {
  auto& [domain, bus, device, function] = id;
  return std::sscanf(text, "%x:%x:%x.%x", &domain, &bus, &device, &function) == 4;
}

const char* clock_key(int clock, const char* sm_key, const char* memory_key) {
  // Graphics, SM, memory and video, in NVML's order.
  if (clock == 0 || clock == 1) {
    return sm_key;
  }
  return clock == 2 ? memory_key : "";
}

}  // namespace

extern "C" {

Status nvmlInit_v2() {
  if (!read_state().is_object()) {
    return kDriverNotLoaded;
  }
  if (const auto status = read_state().value("init_status", kSuccess); status != kSuccess) {
    return status;
  }
  ++initialisations;
  return kSuccess;
}

Status nvmlShutdown() {
  if (initialisations == 0) {
    return kUninitialized;
  }
  --initialisations;
  return kSuccess;
}

const char* nvmlErrorString(Status status) {
  switch (status) {
    case kSuccess:
      return "Success";
    case kUninitialized:
      return "Uninitialized";
    case kInvalidArgument:
      return "Invalid Argument";
    case kNotSupported:
      return "Not Supported";
    case kNotFound:
      return "Not Found";
    case kInsufficientSize:
      return "Insufficient Size";
    case kDriverNotLoaded:
      return "Driver Not Loaded";
    case kGpuIsLost:
      return "GPU is lost";
    case kVersionMismatch:
      return "Driver/library version mismatch";
  }
  return "Unknown Error";
}

Status nvmlSystemGetDriverVersion(char* version, unsigned length) {
  return with_state(
      [&](const Json& state) { return copy_text(state.at("driver"), version, length); });
}

Status nvmlDeviceGetCount_v2(unsigned* count) {
  return with_state([&](const Json& state) {
    *count = static_cast<unsigned>(state.at("gpus").size());
    return kSuccess;
  });
}

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  return with_state([&](const Json& state) {
    if (index >= state.at("gpus").size()) {
      return kInvalidArgument;
    }
    *device = &kHandles.at(index);
    return kSuccess;
  });
}

Status nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, Device* device) {
  return with_state([&](const Json& state) {
    std::array<unsigned, 4> wanted{};
    if (bus_id == nullptr || !parse_bus_id(bus_id, wanted)) {
      return kInvalidArgument;
    }
    const Json& gpus = state.at("gpus");
    for (std::size_t index = 0; index < gpus.size(); ++index) {
      std::array<unsigned, 4> id{};
      if (parse_bus_id(gpus[index].value("bus_id", "").c_str(), id) && id == wanted) {
        *device = &kHandles.at(index);
        return kSuccess;
      }
    }
    return kNotFound;
  });
}

Status nvmlDeviceGetName(Device device, char* name, unsigned length) {
  return with_gpu(device, name,
                  [&](const Json& gpu) { return copy_text(gpu.at("name"), name, length); });
}

Status nvmlDeviceGetMemoryInfo(Device device, Memory* memory) {
  return with_gpu(device, memory, [&](const Json& gpu) {
    const auto total = gpu.at("memory_total").get<unsigned long long>();
    const auto used =
        gpu.at("memory_used").get<unsigned long long>() + gpu.value("memory_reserved", 0ULL);
    *memory = {total, total - used, used};
    return kSuccess;
  });
}

Status nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* memory) {
  return with_gpu(device, memory, [&](const Json& gpu) {
    if (memory->version != (40U | (2U << 24U))) {
      return kInvalidArgument;
    }
    const auto total = gpu.at("memory_total").get<unsigned long long>();
    const auto reserved = gpu.at("memory_reserved").get<unsigned long long>();
    const auto used = gpu.at("memory_used").get<unsigned long long>();
    *memory = {memory->version, total, reserved, total - reserved - used, used};
    return kSuccess;
  });
}

Status nvmlDeviceGetUtilizationRates(Device device, Utilization* utilization) {
  return with_gpu(device, utilization, [&](const Json& gpu) {
    *utilization = {gpu.at("utilization").get<unsigned>(), 0};
    return kSuccess;
  });
}

Status nvmlDeviceGetClockInfo(Device device, int clock, unsigned* megahertz) {
  return number(device, clock_key(clock, "sm_clock", "memory_clock"), megahertz);
}

Status nvmlDeviceGetMaxClockInfo(Device device, int clock, unsigned* megahertz) {
  return number(device, clock_key(clock, "max_sm_clock", "max_memory_clock"), megahertz);
}

Status nvmlDeviceGetCurrentClocksThrottleReasons(Device device, unsigned long long* reasons) {
  return number(device, "throttle_reasons", reasons);
}

Status nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* generation) {
  return number(device, "pcie_generation", generation);
}

Status nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* width) {
  return number(device, "pcie_width", width);
}

Status nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation) {
  return number(device, "max_pcie_generation", generation);
}

Status nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* width) {
  return number(device, "max_pcie_width", width);
}

Status nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, Process* infos) {
  return with_gpu(device, count, [&](const Json& gpu) {
    const Json& processes = gpu.at("processes");
    const unsigned capacity = *count;
    *count = static_cast<unsigned>(processes.size());
    if (capacity < *count) {
      return kInsufficientSize;
    }
    if (infos == nullptr && *count > 0) {
      return kInvalidArgument;
    }
    // All ones means "unknown" for the memory, and "no MIG" for the instances.
    std::transform(processes.begin(), processes.end(), infos, [](const Json& process) {
      return Process{process.at("pid").get<unsigned>(), process.value("memory", ~0ULL), ~0U, ~0U};
    });
    return kSuccess;
  });
}

Status nvmlDeviceGetProcessUtilization(Device device, ProcessSample* samples, unsigned* count,
                                       unsigned long long after_microseconds) {
  return with_gpu(device, count, [&](const Json& gpu) {
    const Json& busy = gpu.at("process_utilization");
    const unsigned capacity = *count;
    *count = static_cast<unsigned>(busy.size());
    if (busy.empty()) {
      return kNotFound;
    }
    if (samples == nullptr || capacity < *count) {
      return kInsufficientSize;
    }
    std::transform(busy.begin(), busy.end(), samples, [&](const Json& process) {
      return ProcessSample{
          process.at("pid"), after_microseconds + 1, process.at("percent"), 0, 0, 0};
    });
    return kSuccess;
  });
}

Status nvmlDeviceGetPcieThroughput(Device device, int counter, unsigned* kilobytes_per_second) {
  return number(device, counter == 0 ? "pcie_sent_kb" : "pcie_received_kb", kilobytes_per_second);
}

Status nvmlDeviceGetPciInfo_v3(Device device, PciInfo* info) {
  return with_gpu(device, info, [&](const Json& gpu) {
    std::array<unsigned, 4> id{};
    parse_bus_id(gpu.at("bus_id").get<std::string>().c_str(), id);
    *info = {{}, id[0], id[1], id[2], 0, 0, {}};
    return copy_text(gpu.at("bus_id"), info->id.data(), info->id.size());
  });
}

Status nvmlDeviceGetUUID(Device device, char* uuid, unsigned length) {
  return with_gpu(device, uuid,
                  [&](const Json& gpu) { return copy_text(gpu.at("uuid"), uuid, length); });
}

Status nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  int both = 0;
  const Status status = number(device, "compute_capability", &both);
  *major = both / 10;
  *minor = both % 10;
  return status;
}

Status nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  const Status status = number(device, "mig", current);
  *pending = *current;
  return status;
}

}  // extern "C"

}  // namespace nvml_double
