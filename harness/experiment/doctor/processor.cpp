#include "experiment/doctor/processor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "base/system_files.hpp"
#include "base/text.hpp"
#include "system/machine/affinity.hpp"
#include "system/machine/cgroup.hpp"

namespace funnel::doctor {

namespace {

constexpr std::array kPoolVariables{"OMP_NUM_THREADS",        "MKL_NUM_THREADS",
                                    "OPENBLAS_NUM_THREADS",   "NUMEXPR_NUM_THREADS",
                                    "OPENCV_FOR_THREADS_NUM", "TF_NUM_INTRAOP_THREADS"};

// How threads are placed and wait, and what limits the libraries of users' own jobs.
constexpr std::array kOtherVariables{"OMP_THREAD_LIMIT",
                                     "OMP_PROC_BIND",
                                     "OMP_PLACES",
                                     "OMP_WAIT_POLICY",
                                     "KMP_AFFINITY",
                                     "KMP_BLOCKTIME",
                                     "GOMP_CPU_AFFINITY",
                                     "TF_NUM_INTEROP_THREADS",
                                     "ATEN_CPU_CAPABILITY",
                                     "MKL_ENABLE_INSTRUCTIONS",
                                     "NPY_DISABLE_CPU_FEATURES",
                                     "OPENBLAS_CORETYPE"};

struct KnownLibrary {
  const char* name;
  const char* stage;
  const char* backend;
  const char* file;
  std::vector<std::string> variables;
};

std::vector<KnownLibrary> known_libraries() {
  return {{"oneDNN", "gemm", "onednn", "libdnnl.so", {"ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"}},
          {"OpenCV", "resize", "opencv", "libopencv_core.so", {"OPENCV_CPU_DISABLE"}},
          {"libjpeg-turbo",
           "decode",
           "turbojpeg",
           "libjpeg.so",
           {"JSIMD_FORCENONE", "JSIMD_FORCESSE2"}}};
}

std::vector<NumaNode> read_numa_nodes(const std::filesystem::path& root) {
  const std::filesystem::path folder = root / "sys/devices/system/node";
  std::vector<NumaNode> nodes;
  for (const int id : parse_cpu_list(system_files::text_of(folder / "online"))) {
    nodes.push_back(
        {id, parse_cpu_list(system_files::text_of(folder / fmt::format("node{}/cpulist", id)))});
  }
  return nodes;
}

std::vector<std::string> read_vector_instructions(const std::filesystem::path& root) {
  const std::string cpuinfo = system_files::text_of(root / "proc/cpuinfo");
  const std::string_view x86 = system_files::value_of(cpuinfo, "flags");
  const auto flags =
      system_files::pieces_of(x86.empty() ? system_files::value_of(cpuinfo, "Features") : x86, ' ');
  std::vector<std::string> found;
  for (const char* name : {"sse2", "sse4_2", "avx", "fma", "avx2", "avx_vnni", "avx512f",
                           "avx512_vnni", "avx512_bf16", "amx_tile", "asimd", "sve", "sve2"}) {
    if (std::ranges::count(flags, name) > 0) {
      found.emplace_back(name);
    }
  }
  return found;
}

constexpr int kAvx2Level = 3;

// Orders x86's generations, in anyone's spelling. Any other vector instructions count as SSE.
int vector_level(std::string names) {
  names = lower_case(names);
  const auto has = [&names](const char* part) { return names.find(part) != std::string::npos; };
  if (has("avx512") || has("avx10")) {
    return kAvx2Level + 1;
  }
  if (has("avx")) {
    return has("avx2") ? kAvx2Level : kAvx2Level - 1;
  }
  return names.empty() || names == "none" ? 0 : 1;
}

std::optional<Warning> unused_vectors(const CpuLibrary& library, const Processor& processor) {
  // libjpeg-turbo does not tell which it uses.
  if (library.vector_instructions.empty()) {
    if (library.limited_by.empty()) {
      return std::nullopt;
    }
    return Warning{"vectors_unused",
                   fmt::format("{} may be kept from the CPU's vector instructions. Unset {}.",
                               library.name, listed(library.limited_by))};
  }
  // Many builds leave AVX-512 out on purpose.
  const int offered = vector_level(join(processor.vector_instructions, " "));
  const int expected = library.limited_by.empty() ? std::min(offered, kAvx2Level) : offered;
  if (vector_level(library.vector_instructions) >= expected) {
    return std::nullopt;
  }
  return Warning{
      "vectors_unused",
      fmt::format("{} uses {}, though the CPU has {}. {}", library.name,
                  library.vector_instructions == "none" ? "no vector instructions"
                                                        : "only " + library.vector_instructions,
                  join(processor.vector_instructions, " "),
                  library.limited_by.empty() ? "Install a build of it that has them."
                                             : "Unset " + listed(library.limited_by) + ".")};
}

std::optional<Warning> oversized_pools(const Processor& processor, const Machine& machine) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : processor.variables) {
    // OpenMP takes a list, for nested levels.
    const auto threads = system_files::to_number(split(value, ',').front());
    if (std::ranges::count(kPoolVariables, name) > 0 &&
        static_cast<double>(threads.value_or(0)) > std::ceil(machine.usable_cores)) {
      settings.push_back(fmt::format("{}={}", name, value));
    }
  }
  if (settings.empty()) {
    return std::nullopt;
  }
  return Warning{"oversubscribed",
                 fmt::format("With {}, each process starts more threads than the {} here. Set at "
                             "most {:.0f}, or 1 in a loader's workers.",
                             listed(settings), counted(machine.usable_cores, "usable core"),
                             std::ceil(machine.usable_cores))};
}

std::optional<Warning> unheeded_quota(const Processor& processor, const Machine& machine) {
  if (std::ceil(machine.usable_cores) >= machine.affinity_cpus ||
      processor.variables.contains("OMP_NUM_THREADS")) {
    return std::nullopt;
  }
  return Warning{"cpu_quota",
                 fmt::format("A quota allows {}, but most libraries will see {} and start a thread "
                             "for each, which gets the job throttled. Set OMP_NUM_THREADS={:.0f}.",
                             counted(machine.usable_cores, "core"), machine.affinity_cpus,
                             std::max(1.0, std::floor(machine.usable_cores)))};
}

std::optional<Warning> narrow_mask(const Processor& processor) {
  if (processor.allowed_cpus.size() >= processor.available_cpus.size()) {
    return std::nullopt;
  }
  return Warning{"narrow_affinity",
                 fmt::format("Programs started from here may run only on CPU {}: {} of {}. If that "
                             "is not meant, look for taskset or a launcher's binding.",
                             cpu_list_text(processor.allowed_cpus), processor.allowed_cpus.size(),
                             processor.available_cpus.size())};
}

}  // namespace

Processor read_processor(const std::filesystem::path& root, PluginProbe& probe) {
  const std::vector<int> allowed = allowed_cpus();
  Processor processor{.allowed_cpus = {allowed.begin(), allowed.end()},
                      .available_cpus = cpus_available_to(root, "self"),
                      .numa_nodes = read_numa_nodes(root),
                      .vector_instructions = read_vector_instructions(root)};
  const auto note_if_set = [&processor](const std::string& name) {
    const char* value = std::getenv(name.c_str());
    if (value != nullptr) {
      processor.variables[name] = value;
    }
    return value != nullptr;
  };
  std::ranges::for_each(kPoolVariables, note_if_set);
  std::ranges::for_each(kOtherVariables, note_if_set);
  for (const KnownLibrary& known : known_libraries()) {
    const Probed probed = probe.ask(known.stage, known.backend, known.file);
    CpuLibrary library{.name = known.name,
                       .version = probed.version(),
                       .path = probed.path,
                       .vector_instructions = probed.fact("vector_instructions"),
                       .problem = probed.unavailable.value_or(probed.failure.value_or(""))};
    std::ranges::copy_if(known.variables, std::back_inserter(library.limited_by), note_if_set);
    processor.libraries.push_back(library);
  }
  return processor;
}

std::vector<Warning> processor_findings(const Processor& processor, const Machine& machine) {
  std::vector<Warning> findings;
  const auto add = [&findings](const std::optional<Warning>& finding) {
    if (finding) {
      findings.push_back(*finding);
    }
  };
  add(narrow_mask(processor));
  add(unheeded_quota(processor, machine));
  add(oversized_pools(processor, machine));
  for (const CpuLibrary& library : processor.libraries) {
    add(unused_vectors(library, processor));
  }
  return findings;
}

}  // namespace funnel::doctor
