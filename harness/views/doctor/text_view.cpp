#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/doctor/views.hpp"

namespace funnel::doctor {

namespace {

// The text wraps in a column of its own.
std::string beside(const std::string& label, const std::string& text) {
  constexpr std::size_t kColumn = 24;
  return wrapped(text, kColumn).replace(2, width_of(label), label);
}

std::string known_parts(std::vector<std::string> parts, std::string_view separator = ", ") {
  std::erase(parts, "");
  return join(parts, separator);
}

std::string size_text(std::uint64_t bytes) { return bytes_text(static_cast<double>(bytes)); }

std::string cores_text(const Machine& machine) {
  return known_parts(
      {fmt::format("{:g} usable of the host's {}", machine.usable_cores, machine.host_cpus),
       machine.usable_cores < machine.affinity_cpus ? "by a quota" : "",
       machine.physical_cores < machine.affinity_cpus
           ? fmt::format("{} hyperthreads on {}", machine.affinity_cpus,
                         counted(machine.physical_cores, "physical core"))
           : "no hyperthreads seen"});
}

std::string numa_text(const Processor& processor) {
  if (processor.numa_nodes.size() < 2) {
    return processor.numa_nodes.empty() ? "unknown" : "1 node";
  }
  std::vector<std::string> used;
  for (const NumaNode& node : processor.numa_nodes) {
    if (std::ranges::any_of(node.cpus,
                            [&](int cpu) { return processor.allowed_cpus.contains(cpu); })) {
      used.push_back(std::to_string(node.id));
    }
  }
  return fmt::format("{} nodes; the usable cores are on node{} {}", processor.numa_nodes.size(),
                     used.size() > 1 ? "s" : "", listed(used));
}

std::string cpu_section(const Machine& machine, const Processor& processor) {
  const auto or_else = [](const std::string& text, const char* instead) {
    return text.empty() ? instead : text;
  };
  std::string text =
      beside("model", or_else(machine.cpu_model, "unknown")) +
      beside("cores", cores_text(machine)) + beside("NUMA", numa_text(processor)) +
      beside("vector instructions", or_else(join(processor.vector_instructions, " "), "unknown"));
  for (const CpuLibrary& library : processor.libraries) {
    text += beside(clipped(known_parts({library.name, library.version}, " "), 21),
                   library.problem.empty()
                       ? "uses " + or_else(library.vector_instructions, "what it does not name")
                       : "not asked: " + library.problem);
  }
  std::vector<std::string> settings;
  settings.reserve(processor.variables.size());
  for (const auto& [name, value] : processor.variables) {
    settings.push_back(name + "=" + shell_word(value));
  }
  return text +
         beside("variables", or_else(join(settings, " "), "none that limits threads is set"));
}

std::string memory_section(const Checkup& checkup) {
  const Machine& machine = checkup.machine;
  return beside("usable",
                machine.memory_bytes == 0
                    ? "unknown"
                    : fmt::format("{}, with {} available", size_text(machine.memory_bytes),
                                  size_text(machine.available_bytes))) +
         beside("/dev/shm",
                checkup.shared_memory ? size_text(checkup.shared_memory->total_bytes) : "unknown");
}

std::string sample_text(const ReadSample& read) {
  const std::string sample = fmt::format("{} in {}", size_text(read.bytes),
                                         counted(static_cast<double>(read.files), "file"));
  if (read.cache_observed == "warm") {
    return "no figure: " + sample + " came from memory";
  }
  const std::string rate = bytes_text(static_cast<double>(read.bytes) / read.seconds);
  if (read.cache_observed == "unverified") {
    return fmt::format(
        "{}/s with one reader, but perhaps from memory: this file system does not "
        "show it. The sample was {}.",
        rate, sample);
  }
  return fmt::format(
      "{}/s{} with one reader, perhaps with help from a host's cache. The sample was {}.", rate,
      read.median_is_whole ? fmt::format(" and {:.3g} ms a file", read.median_file_seconds * 1000)
                           : "",
      sample);
}

std::string storage_section(const StorageProbe& probe) {
  const Storage storage = probe.storage.value_or(Storage{"unknown"});
  return beside("path", probe.path) +
         beside("file system", storage.text() + (storage.kind == "local" ? " (local)" : "")) +
         beside("short read", probe.read ? sample_text(*probe.read) : "not measured");
}

std::string pcie_text(const Gpu& gpu) {
  const GpuState& state = gpu.state;
  if (!state.pcie_generation || !state.pcie_width) {
    return "";
  }
  return fmt::format("PCIe generation {} with {} lanes{}", *state.pcie_generation,
                     *state.pcie_width, gpu.is_under_load() ? "" : " (judged only under load)");
}

std::string card_text(const Gpu& gpu) {
  const GpuState& state = gpu.state;
  const std::string capability = gpu.capability_text();
  return known_parts(
      {gpu.identity.name.empty() ? "an NVIDIA card" : gpu.identity.name,
       capability.empty() ? "" : "compute capability " + capability,
       state.memory_total_bytes
           ? fmt::format("{} of {} in use", size_text(*state.memory_used_bytes),
                         size_text(*state.memory_total_bytes))
           : "",
       state.utilization_percent
           ? fmt::format("utilisation {:.0f}%", *state.utilization_percent)
           : std::string("utilisation unavailable") + (gpu.identity.mig ? " under MIG" : ""),
       pcie_text(gpu)});
}

std::string gpu_section(const Checkup& checkup) {
  constexpr std::array kStatuses{"ok", "BROKEN", "not visible", "not checked"};
  std::string text;
  for (const Link& link : checkup.chain) {
    // A broken link's cause is among the findings.
    const std::string detail = link.status == LinkStatus::broken ? "" : link.detail;
    text += beside(link.title, known_parts({kStatuses.at(static_cast<std::size_t>(link.status)),
                                            known_parts({link.version, detail, link.path})},
                                           ": "));
  }
  for (const Gpu& gpu : checkup.gpus) {
    text += beside(clipped(gpu.identity.bus_id, 21), card_text(gpu));
  }
  return text;
}

std::string headline(const Checkup& checkup) {
  std::string gpu = "The GPU works.";
  if (const Link* const first = first_obstacle(checkup.chain)) {
    gpu = first->status == LinkStatus::broken
              ? "No usable GPU: the first broken link is " + first->title + "."
              : "The GPU could not be checked: " + first->detail + ".";
  }
  return fmt::format("{}. {}", counted(checkup.machine.usable_cores, "usable core"), gpu);
}

}  // namespace

std::string checkup_text(const Checkup& checkup, const Style& style) {
  std::string text = style.bold(wrapped(headline(checkup)));
  for (const Warning& finding : checkup.findings) {
    text += '\n' + wrapped(finding.id + ": " + finding.message, 2, 2);
  }
  const auto add = [&](const char* title, const std::string& body) {
    text += '\n' + style.bold(title) + '\n' + body;
  };
  add("CPU", cpu_section(checkup.machine, checkup.processor));
  add("Memory", memory_section(checkup));
  if (checkup.storage) {
    add("Storage", storage_section(*checkup.storage));
  }
  add("GPU", gpu_section(checkup));
  return text;
}

}  // namespace funnel::doctor
