// Asks NVML about every GPU, and about which processes use it. That opens no context.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "system/gpu/nvml.hpp"
#include "targets/job/watch/period.hpp"

namespace funnel::watch {

// What was seen of one GPU at any time, apart from its averages.
struct GpuSightings {
  GpuIdentity identity;
  // The latest reading.
  GpuState state;
  bool processes_listed = false;
  // The job's processes that held a context, and the most memory that they held together.
  std::set<int> job_processes;
  std::optional<std::uint64_t> job_memory_bytes;
  bool other_processes = false;
  // Some of those others are in no process list here: their ids are the host's.
  bool unmatched_processes = false;
  // The best link while the GPU was busy. An idle one steps down by design.
  std::optional<unsigned> loaded_pcie_generation;
  std::optional<unsigned> loaded_pcie_width;
};

class GpuSampler {
 public:
  explicit GpuSampler(std::filesystem::path root);

  // driver_users are those of the job's processes that have the driver's library mapped.
  std::vector<GpuPeriod> sample(const std::vector<int>& job, const std::set<int>& driver_users,
                                double seconds);

  [[nodiscard]] const std::vector<GpuSightings>& sightings() const { return sightings_; }
  // Set if there is no NVML.
  [[nodiscard]] const std::optional<Nvml::Failure>& failure() const { return failure_; }

 private:
  struct Holders {
    std::set<int> of_job;
    std::optional<double> job_memory_bytes;
    std::set<unsigned> others;
  };
  std::optional<Holders> holders_of(std::size_t gpu, const std::vector<int>& job,
                                    const std::set<int>& driver_users);
  std::optional<double> job_utilization(std::size_t gpu, const Holders& holders,
                                        const std::optional<double>& of_device);
  [[nodiscard]] bool is_visible(unsigned pid) const;

  std::filesystem::path root_;
  std::unique_ptr<Nvml> nvml_;
  std::optional<Nvml::Failure> failure_;
  std::vector<Nvml::Device> devices_;
  std::vector<GpuSightings> sightings_;
  std::vector<std::uint64_t> last_sample_microseconds_;
  // Each GPU's traffic takes 40 ms to read, so they take turns.
  std::size_t turn_ = 0;
};

}  // namespace funnel::watch
