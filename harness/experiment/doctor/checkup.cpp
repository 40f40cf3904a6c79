#include "experiment/doctor/checkup.hpp"

#include <algorithm>
#include <cmath>

namespace funnel::doctor {

Checkup check_up(const std::optional<std::string>& data,
                 const std::vector<std::filesystem::path>& plugin_folders) {
  // Few loaders have more, however many cores there are.
  constexpr double kUsualWorkers = 8;
  const std::filesystem::path root = system_root();
  Checkup checkup{.machine = read_machine(root), .shared_memory = read_shared_memory(root)};
  // First, so that a bad path is rejected at once, and no library is loading during the read.
  if (data) {
    checkup.storage = probe_storage(*data, root);
  }
  PluginProbe probe(plugin_folders, checkup.machine);
  checkup.processor = read_processor(root, probe);
  const GpuEvidence evidence = gather_gpu_evidence(root, probe);
  checkup.gpus = evidence.gpus;
  checkup.chain = judge_chain(evidence);

  checkup.findings = gpu_findings(evidence, checkup.chain);
  const auto found = std::back_inserter(checkup.findings);
  std::ranges::copy(processor_findings(checkup.processor, checkup.machine), found);
  const auto workers =
      static_cast<int>(std::min(std::ceil(checkup.machine.usable_cores), kUsualWorkers));
  if (const std::optional<Warning> small =
          checkup.shared_memory ? shared_memory_finding(*checkup.shared_memory, workers)
                                : std::nullopt) {
    checkup.findings.push_back(*small);
  }
  if (checkup.storage) {
    std::ranges::copy(storage_findings(*checkup.storage), found);
  }
  return checkup;
}

}  // namespace funnel::doctor
