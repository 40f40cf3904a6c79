#include "system/gpu/observation.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <thread>

#include "base/files.hpp"
#include "system/machine/descendants.hpp"

namespace funnel {

namespace {

using namespace std::chrono_literals;

// Utilisation is an average over up to this long.
constexpr auto kWindow = 1s;

struct Sample {
  GpuState state;
  bool settled = false;
};

GpuState combined(const std::vector<Sample>& samples) {
  GpuState all = samples.back().state;
  double utilization = 0;
  int counted = 0;
  for (const auto& [state, settled] : samples) {
    all.pcie_generation = std::max(all.pcie_generation, state.pcie_generation);
    all.pcie_width = std::max(all.pcie_width, state.pcie_width);
    all.processes = std::max(all.processes, state.processes);
    if (all.throttle_bits) {
      *all.throttle_bits |= state.throttle_bits.value_or(0);
    }
    if (settled && state.sm_clock_mhz) {
      all.sm_clock_mhz = std::min(all.sm_clock_mhz, state.sm_clock_mhz);
    }
    if (settled && state.utilization_percent) {
      utilization += *state.utilization_percent;
      ++counted;
    }
  }
  all.utilization_percent = counted > 0 ? std::optional(utilization / counted) : std::nullopt;
  return all;
}

// In a container NVML lists other numbers, so a process's own map of the driver counts too.
unsigned own_processes_among(const std::vector<GpuProcess>& listed) {
  std::vector<int> own{getpid()};
  for (const ListedProcess& process : descendants()) {
    own.push_back(process.first);
  }
  return std::ranges::count_if(own, [&listed](int pid) {
    return std::ranges::count(listed, static_cast<unsigned>(pid), &GpuProcess::pid) > 0 ||
           read_file("/proc/" + std::to_string(pid) + "/maps")
                   .value_or("")
                   .find("/dev/nvidia-uvm") != std::string::npos;
  });
}

}  // namespace

std::vector<GpuState> observe_gpus(const std::set<std::string>& bus_ids,
                                   const std::function<void()>& load) {
  const std::unique_ptr<Nvml> nvml = bus_ids.empty() ? nullptr : Nvml::open();
  if (!nvml) {
    return {};
  }
  std::map<std::string, std::vector<Sample>> samples;
  {
    const std::jthread sampler([&](const std::stop_token& stop) {
      const auto start = std::chrono::steady_clock::now();
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any never;
      // Soon after the start, so that a short load is seen too.
      for (auto wait = 10ms;
           !never.wait_for(lock, stop, wait, [&] { return stop.stop_requested(); }); wait = 100ms) {
        const bool settled = std::chrono::steady_clock::now() - start > kWindow;
        for (const std::string& bus_id : bus_ids) {
          if (const Nvml::Device device = nvml->device_at(bus_id)) {
            samples[bus_id].push_back({nvml->read(device), settled});
          }
        }
      }
    });
    load();
  }
  std::vector<GpuState> states;
  states.reserve(samples.size());
  for (const auto& [bus_id, seen] : samples) {
    GpuState& state = states.emplace_back(combined(seen));
    state.bus_id = bus_id;
    if (const auto listed = nvml->processes(nvml->device_at(bus_id))) {
      state.own_processes = own_processes_among(*listed);
    }
  }
  return states;
}

PriorGpuUse::PriorGpuUse() : nvml_(Nvml::open()) {
  const auto any_is_busy = [this] {
    bool busy = false;
    for (const Nvml::Device device : nvml_->devices()) {
      utilization_[device] = nvml_->utilization_percent(device);
      busy = busy || utilization_[device] > 0;
    }
    return busy;
  };
  // A job that has just ended, such as the last sweep, still shows in the average.
  if (nvml_ && any_is_busy()) {
    std::this_thread::sleep_for(kWindow);
    any_is_busy();
  }
}

void PriorGpuUse::add_to(GpuState& state) const {
  const auto found = utilization_.find(nvml_ ? nvml_->device_at(state.bus_id) : nullptr);
  if (found != utilization_.end()) {
    state.prior_utilization_percent = found->second;
  }
}

}  // namespace funnel
