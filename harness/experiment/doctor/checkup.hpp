// All that funnel doctor finds out.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "experiment/doctor/gpu_chain.hpp"
#include "experiment/doctor/processor.hpp"
#include "experiment/doctor/storage_probe.hpp"
#include "system/machine/shared_memory.hpp"

namespace funnel::doctor {

struct Checkup {
  Machine machine;
  Processor processor;
  std::optional<SharedMemory> shared_memory;
  std::optional<StorageProbe> storage;
  std::vector<Gpu> gpus;
  std::vector<Link> chain;
  std::vector<Warning> findings;
};

Checkup check_up(const std::optional<std::string>& data,
                 const std::vector<std::filesystem::path>& plugin_folders);

}  // namespace funnel::doctor
