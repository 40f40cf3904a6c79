// NVIDIA's management library, which comes with the driver and opens no GPU context.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/spec/gpu_state.hpp"

namespace funnel {

struct GpuIdentity {
  std::string name;
  // "0000:0A:00.0", as CUDA writes it.
  std::string bus_id;
  std::string uuid;
  // 86 for 8.6.
  std::optional<int> compute_capability;
  bool mig = false;
};

// In a container the process id may be the host's.
struct GpuProcess {
  unsigned pid = 0;
  std::optional<std::uint64_t> memory_bytes;
};

struct ProcessUtilization {
  unsigned pid = 0;
  double percent = 0;
  std::uint64_t microseconds = 0;
};

class Nvml {
 public:
  using Device = void*;

  enum class Failure : std::uint8_t {
    no_library,
    no_driver,
    version_mismatch,
    no_permission,
    other
  };

  // Null if the library is missing or does not start.
  static std::unique_ptr<Nvml> open(Failure* why_not = nullptr);
  ~Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  [[nodiscard]] std::vector<Device> devices() const;
  // Null if there is none. CUDA and NVML number their devices differently.
  [[nodiscard]] Device device_at(const std::string& bus_id) const;
  [[nodiscard]] std::optional<double> utilization_percent(Device device) const;
  // Without its bus_id.
  [[nodiscard]] GpuState read(Device device) const;
  [[nodiscard]] GpuIdentity identify(Device device) const;
  // Empty if it is not told.
  [[nodiscard]] std::string driver_version() const;
  // Those with a context, of any kind. Nullopt if the list is not told.
  [[nodiscard]] std::optional<std::vector<GpuProcess>> processes(Device device) const;
  // The samples since a time on the system clock. Idle processes have none.
  [[nodiscard]] std::optional<std::vector<ProcessUtilization>> process_utilization(
      Device device, std::uint64_t after_microseconds) const;
  // It blocks for 20 ms.
  [[nodiscard]] std::optional<double> pcie_bytes_per_second(Device device, bool to_gpu) const;

 private:
  explicit Nvml(void* library) : library_(library) {}

  // NVML's status, which is zero for success.
  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const;
  // Of a function whose last argument receives the answer.
  template <typename Answer, typename... Arguments>
  std::optional<Answer> ask(const char* name, Arguments... arguments) const;
  [[nodiscard]] std::optional<unsigned> process_count(Device device) const;
  [[nodiscard]] std::optional<std::vector<GpuProcess>> process_list(const std::string& function,
                                                                    Device device) const;
  template <typename... Arguments>
  std::string text(const char* name, Arguments... arguments) const;

  void* library_;
};

}  // namespace funnel
