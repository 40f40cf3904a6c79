#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/diagnosis/diagnosis.hpp"
#include "system/gpu/driver.hpp"
#include "system/machine/affinity.hpp"

namespace funnel::watch {

namespace {

using Finding = std::optional<Warning>;

Finding narrow_affinity(const Survey& survey) {
  const bool busy = !survey.busy_cpus.empty();
  const std::set<int>& all = busy ? survey.busy_cpus : survey.allowed_cpus;
  const std::set<int>& cpus = survey.is_crowded() ? survey.crowded_cpus : all;
  if (cpus.empty() || cpus.size() >= survey.available_cpus.size()) {
    return std::nullopt;
  }
  std::vector<std::string> causes;
  for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "KMP_AFFINITY", "GOMP_CPU_AFFINITY"}) {
    if (survey.variables.contains(name)) {
      causes.emplace_back(name);
    }
  }
  return Warning{
      "narrow_affinity",
      fmt::format(
          "{} {}threads may run only on CPU {}: {} of {}.{} {}",
          cpus == all ? "Its" : "Several of its", busy ? "busy " : "", cpu_list_text(cpus),
          cpus.size(), survey.available_cpus.size(),
          cpus.size() < survey.allowed_cpus.size()
              ? fmt::format(
                    " Others of its threads may use {}; workers inherit the mask of the thread "
                    "that forks them.",
                    cpu_list_text(survey.allowed_cpus))
              : "",
          causes.empty()
              ? "If that is not meant, look for taskset, a launcher's binding or an OpenMP library."
              : "If that is not meant, unset " + listed(causes) + ".")};
}

Finding throttled_by_quota(const Survey& survey, const Period& steady) {
  if (!survey.quota || steady.throttled_share.or_zero() <= 0.05) {
    return std::nullopt;
  }
  const std::string threads = fmt::format("{:.0f}", std::max(1.0, std::floor(survey.quota->cores)));
  const bool is_limited =
      survey.is_set_to("OMP_NUM_THREADS", threads) || survey.is_set_to("OMP_NUM_THREADS", "1");
  return Warning{
      "cpu_throttled",
      fmt::format(
          "A quota of {} stopped its cgroup in {} of the periods. {}, or raise the quota.",
          counted(survey.quota->cores, "core"), percent_text(steady.throttled_share.or_zero()),
          is_limited
              ? "Use fewer workers"
              : "Libraries size their pools by the host's cores: set OMP_NUM_THREADS=" + threads)};
}

Finding other_load(const Survey& survey, const Period& steady) {
  const double could_have = std::min(steady.runnable(), survey.usable_cores());
  if (steady.is_too_short() || could_have < 0.5 || survey.is_crowded() ||
      steady.cores.or_zero() > 0.75 * could_have || steady.throttled_share.or_zero() > 0.05) {
    return std::nullopt;
  }
  return Warning{"busy_machine",
                 fmt::format("It wanted {:.1f} cores and got {:.1f}: something else is using them.",
                             could_have, steady.cores.or_zero())};
}

// A loader's workers are often started without GPUs on purpose.
Finding hidden_from_all(const Recording& recording, const GpuUse& gpu) {
  const auto values = recording.survey.variables.find("CUDA_VISIBLE_DEVICES");
  if (values == recording.survey.variables.end() || !recording.survey.free_to_use_gpus.empty() ||
      gpu.overall.status == GpuStatus::computing || gpu.overall.status == GpuStatus::idle_context) {
    return std::nullopt;
  }
  Finding finding;
  for (const std::string& value : values->second) {
    finding = hidden_gpus(
        value, recording.gpus.empty() ? std::nullopt : std::optional(recording.gpus.size()));
    if (!finding) {
      break;
    }
  }
  return finding;
}

Finding cpu_only_pytorch(const Mapped& mapped) {
  if (!mapped.frameworks.contains(kPyTorch) || mapped.has("libtorch_cuda") ||
      mapped.has("libtorch_hip")) {
    return std::nullopt;
  }
  return Warning{"cpu_only_build",
                 "This PyTorch is a CPU-only build: libtorch_cpu is loaded, and libtorch_cuda is "
                 "not. It cannot use "
                 "a GPU; install a CUDA build. torch.version.cuda is None in this one."};
}

// ONNX Runtime loads its CUDA provider only when a session asks for it.
Finding onnx_without_cuda(const Mapped& mapped) {
  const auto library = mapped.frameworks.find(kOnnxRuntime);
  if (library == mapped.frameworks.end() || mapped.has("libonnxruntime_providers_cuda")) {
    return std::nullopt;
  }
  const std::filesystem::path path = library->second;
  std::error_code ignored;
  if (exists(path, ignored) &&
      !exists(path.parent_path() / "libonnxruntime_providers_cuda.so", ignored)) {
    return Warning{"cpu_only_build",
                   "This ONNX Runtime has no CUDA provider beside it. Install onnxruntime-gpu."};
  }
  return Warning{
      "cuda_provider_unused",
      "ONNX Runtime has not loaded its CUDA provider. Give the session "
      "providers=[\"CUDAExecutionProvider\"], and look in its log for a missing library."};
}

Finding small_shared_memory(const Survey& survey, const Period& steady) {
  const bool may_matter =
      survey.mapped.frameworks.contains(kPyTorch) || steady.processes.or_zero() > 1.5;
  return survey.shared_memory && may_matter
             ? shared_memory_finding(*survey.shared_memory,
                                     static_cast<int>(std::lround(steady.processes.or_zero())) - 1)
             : std::nullopt;
}

Finding reserved_memory(const GpuSightings& gpu, const Mapped& mapped) {
  if (!mapped.frameworks.contains(kTensorFlow) || !gpu.state.memory_total_bytes ||
      gpu.job_memory_bytes.value_or(0) < *gpu.state.memory_total_bytes / 10 * 8) {
    return std::nullopt;
  }
  return Warning{"memory_reserved",
                 "TensorFlow reserves nearly all of a GPU's memory at the start, so a full card "
                 "says nothing about "
                 "use. TF_FORCE_GPU_ALLOW_GROWTH=true stops that."};
}

// A link also steps down while kernels run without traffic, so its generation needs traffic too.
Finding slow_link(const GpuSightings& gpu, const GpuPeriod& steady) {
  constexpr double kTraffic = 1e8;
  const bool narrow = gpu.loaded_pcie_width && gpu.loaded_pcie_width < gpu.state.max_pcie_width;
  const bool slow = gpu.loaded_pcie_generation &&
                    gpu.loaded_pcie_generation < gpu.state.max_pcie_generation &&
                    steady.pcie_to_gpu.value().value_or(kTraffic) >= kTraffic;
  if (!narrow && !slow) {
    return std::nullopt;
  }
  return Warning{
      "pcie_slow",
      fmt::format(
          "Under load, the link to {} reached only generation {} with {} lanes, of a possible {} "
          "with {}. Another slot or instance type may give it more.",
          gpu.identity.name, gpu.loaded_pcie_generation.value_or(0),
          gpu.loaded_pcie_width.value_or(0), gpu.state.max_pcie_generation.value_or(0),
          gpu.state.max_pcie_width.value_or(0))};
}

Finding mismatched_driver(const Recording& recording) {
  const auto or_unknown = [](const std::string& version, const char* instead) {
    return version.empty() ? instead : version;
  };
  if (recording.nvml_failure == Nvml::Failure::version_mismatch) {
    return driver_mismatch(or_unknown(recording.kernel_driver_version, "unknown"),
                           or_unknown(recording.user_driver_version, "another"));
  }
  return std::nullopt;
}

Finding partial_answer(const Survey& survey) {
  return survey.maps_refused
             ? Finding({"not_permitted",
                        "Some of its processes are not ours to read, so their libraries, variables "
                        "and reads are missing. Run funnel watch as the job's user."})
             : std::nullopt;
}

}  // namespace

std::vector<Warning> set_up_findings(const Recording& recording, const Period& steady,
                                     const GpuUse& gpu) {
  const Survey& survey = recording.survey;
  std::vector<Finding> all{narrow_affinity(survey),      throttled_by_quota(survey, steady),
                           other_load(survey, steady),   hidden_from_all(recording, gpu),
                           mismatched_driver(recording), small_shared_memory(survey, steady),
                           partial_answer(survey)};
  if (recording.kernel_driver) {
    all.insert(all.begin(), {cpu_only_pytorch(survey.mapped), onnx_without_cuda(survey.mapped)});
  }
  for (std::size_t index = 0; index < std::min(recording.gpus.size(), steady.gpus.size());
       ++index) {
    if (gpu.devices[index].status <= GpuStatus::idle_context) {
      all.push_back(reserved_memory(recording.gpus[index], survey.mapped));
      all.push_back(slow_link(recording.gpus[index], steady.gpus[index]));
    }
  }
  std::vector<Warning> found;
  for (const Finding& finding : all) {
    if (finding && std::ranges::count(found, *finding) == 0) {
      found.push_back(*finding);
    }
  }
  return found;
}

}  // namespace funnel::watch
