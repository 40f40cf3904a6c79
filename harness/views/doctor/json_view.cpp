#include <array>

#include "base/json_writing.hpp"
#include "system/machine/affinity.hpp"
#include "views/doctor/views.hpp"

namespace funnel::doctor {

namespace {

Json library_json(const CpuLibrary& library) {
  return {{"name", library.name},
          {"version", null_if_unknown(library.version)},
          {"path", null_if_unknown(library.path)},
          {"vector_instructions", null_if_unknown(library.vector_instructions)},
          {"limited_by", library.limited_by},
          {"problem", null_if_unknown(library.problem)}};
}

Json cpu_json(const Machine& machine, const Processor& processor) {
  const auto node_json = [](const NumaNode& node) {
    return Json{{"id", node.id}, {"cpus", cpu_list_text(node.cpus)}};
  };
  return {{"model", null_if_unknown(machine.cpu_model)},
          {"host_cpus", machine.host_cpus},
          {"affinity", cpu_list_text(processor.allowed_cpus)},
          {"affinity_cpus", machine.affinity_cpus},
          {"physical_cores", machine.physical_cores},
          {"quota_cores", rounded(machine.cpu_quota)},
          {"numa_nodes", array_of(processor.numa_nodes, node_json)},
          {"vector_instructions", processor.vector_instructions},
          {"libraries", array_of(processor.libraries, library_json)}};
}

Json memory_json(const Checkup& checkup) {
  const std::optional<SharedMemory>& shared = checkup.shared_memory;
  return {{"total_bytes", null_if_unknown(checkup.machine.memory_bytes)},
          {"available_bytes", null_if_unknown(checkup.machine.available_bytes)},
          {"shm_bytes", shared ? Json(shared->total_bytes) : Json()}};
}

Json read_json(const ReadSample& read) {
  const auto only_if = [&read](const char* cache, double figure) {
    return read.cache_observed == cache ? Json(rounded(figure)) : Json();
  };
  const double rate = static_cast<double>(read.bytes) / read.seconds;
  return {{"cache_observed", read.cache_observed},
          {"files", read.files},
          {"bytes", read.bytes},
          {"bytes_per_second", only_if("cold", rate)},
          {"median_file_seconds", only_if("cold", read.median_file_seconds)},
          {"unverified_bytes_per_second", only_if("unverified", rate)}};
}

Json storage_json(const StorageProbe& probe) {
  const Storage storage = probe.storage.value_or(Storage{.kind = "unknown"});
  return {{"path", probe.path},
          {"file_system", null_if_unknown(storage.file_system)},
          {"kind", storage.kind},
          {"model", null_if_unknown(storage.model)},
          {"read", probe.read ? read_json(*probe.read) : Json()}};
}

Json gpu_json(const Gpu& gpu) {
  const GpuIdentity& identity = gpu.identity;
  const GpuState& state = gpu.state;
  return {{"name", null_if_unknown(identity.name)},
          {"pci_bus_id", null_if_unknown(identity.bus_id)},
          {"uuid", null_if_unknown(identity.uuid)},
          {"compute_capability", null_if_unknown(gpu.capability_text())},
          // Only NVML, which gives the UUID, knows of MIG.
          {"mig", identity.mig || !identity.uuid.empty() ? Json(identity.mig) : Json()},
          {"computed_on", gpu.computed_on},
          {"memory_total_bytes", state.memory_total_bytes},
          {"memory_used_bytes", state.memory_used_bytes},
          {"utilization_percent", state.utilization_percent},
          {"processes", state.processes},
          {"pcie_generation", state.pcie_generation},
          {"pcie_width", state.pcie_width},
          {"max_pcie_generation", state.max_pcie_generation},
          {"max_pcie_width", state.max_pcie_width},
          {"under_load", state.utilization_percent ? Json(gpu.is_under_load()) : Json()}};
}

Json link_json(const Link& link) {
  constexpr std::array kStatuses{"ok", "broken", "not_visible", "not_checked"};
  return {{"id", link.id},
          {"status", kStatuses.at(static_cast<std::size_t>(link.status))},
          {"version", null_if_unknown(link.version)},
          {"path", null_if_unknown(link.path)},
          {"detail", null_if_unknown(link.detail)},
          {"remedy", null_if_unknown(link.remedy)}};
}

}  // namespace

std::string checkup_json(const Checkup& checkup) {
  const Link* const first = first_broken(checkup.chain);
  Json json;
  json["doctor_schema_version"] = kDoctorSchemaVersion;
  json["usable_cores"] = rounded(checkup.machine.usable_cores);
  json["cpu"] = cpu_json(checkup.machine, checkup.processor);
  json["variables"] = checkup.processor.variables;
  json["memory"] = memory_json(checkup);
  json["storage"] = checkup.storage ? storage_json(*checkup.storage) : Json();
  json["gpus"] = array_of(checkup.gpus, gpu_json);
  json["gpu_chain"] = {
      {"works", first == first_obstacle(checkup.chain) ? Json(first == nullptr) : Json()},
      {"first_broken", first == nullptr ? Json() : Json(first->id)},
      {"links", array_of(checkup.chain, link_json)}};
  json["findings"] = messages_json(checkup.findings);
  return dump(json, 1) + "\n";
}

}  // namespace funnel::doctor
