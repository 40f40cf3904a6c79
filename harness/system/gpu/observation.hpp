// Watches GPUs before a sweep and under its load.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "system/gpu/nvml.hpp"

namespace funnel {

// The GPUs' state while the load runs: the lowest clocks once it has settled, the widest link, and
// every reason for throttling. Without NVML, nothing, and the load is not run.
std::vector<GpuState> observe_gpus(const std::set<std::string>& bus_ids,
                                   const std::function<void()>& load);

// How busy the GPUs were when it was made. Make it before Funnel uses them.
class PriorGpuUse {
 public:
  PriorGpuUse();
  void add_to(GpuState& state) const;

 private:
  std::unique_ptr<Nvml> nvml_;
  std::map<Nvml::Device, std::optional<double>> utilization_;
};

}  // namespace funnel
