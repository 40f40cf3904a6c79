#include "experiment/diagnosis/gpu_use.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace funnel::watch {

namespace {

constexpr const char* kOnTheHost =
    "Run funnel watch on the host, with the job's process id there, or start the container with "
    "--pid=host.";
constexpr const char* kRunDoctor = "funnel doctor names the broken link.";

GpuJudgement without_context(const Mapped& mapped, const std::string& because) {
  if (mapped.has_kind("cuda") || mapped.has_kind("opencl")) {
    return {GpuStatus::libraries_only, "GPU libraries are loaded, but " + because + "."};
  }
  return {GpuStatus::not_used, "It has loaded no GPU library, and " + because + "."};
}

std::string context_text(const GpuSightings& gpu, const Mapped& mapped) {
  const std::string opener = mapped.context_opener();
  return fmt::format(
      "a context of {}{}",
      gpu.job_memory_bytes ? mebibytes_text(static_cast<double>(*gpu.job_memory_bytes))
                           : "unknown size",
      opener.empty() ? "" : ", which its libraries suggest that " + opener + " opened");
}

GpuJudgement with_context(const GpuSightings& gpu, const GpuPeriod& steady, const Mapped& mapped) {
  const std::string context = context_text(gpu, mapped);
  const Average& own = steady.job_utilization;
  if (own.sum > 0) {
    return {GpuStatus::computing,
            fmt::format("Its kernels ran {} of the time, in {}.",
                        own.or_zero() < 1 ? "under 1%" : fmt::format("{:.0f}%", own.or_zero()),
                        context)};
  }
  if (!steady.utilization.value()) {
    return {GpuStatus::unknown,
            fmt::format("It holds {}, but the GPU's utilisation is unavailable{}.", context,
                        gpu.identity.mig ? " under MIG" : ""),
            "A profiler, such as Nsight Systems or DCGM, shows whether kernels run."};
  }
  if (own.seconds >= 0.8 * steady.utilization.seconds) {
    return {GpuStatus::idle_context,
            fmt::format("It holds {}, and no work of its own was seen.", context)};
  }
  return {GpuStatus::unknown,
          fmt::format("It holds {}, but the driver does not say whose the GPU's work is.", context),
          gpu.other_processes && !gpu.unmatched_processes
              ? "Watch it while it has the GPU to itself."
              : kOnTheHost};
}

std::optional<GpuJudgement> if_maps_are_missing(const Survey& survey) {
  if (survey.maps_refused) {
    return GpuJudgement{GpuStatus::unknown, "What its processes have loaded is not ours to read.",
                        "Run funnel watch as the job's user."};
  }
  if (!survey.maps_read) {
    return GpuJudgement{GpuStatus::unknown, "It ended before what it had loaded could be read.",
                        "Watch a run of a few seconds or more."};
  }
  return std::nullopt;
}

GpuJudgement judge_device(const Recording& recording, std::size_t index, const GpuPeriod& steady) {
  const GpuSightings& gpu = recording.gpus[index];
  const Mapped& mapped = recording.survey.mapped;
  if (!gpu.job_processes.empty()) {
    return with_context(gpu, steady, mapped);
  }
  const std::string signs =
      mapped.suggests_context() ? " Its memory map suggests a context."
      : mapped.has_driver() || !recording.survey.maps_read
          ? ""
          : " It was not seen to load the driver's library, which a context needs.";
  if (gpu.unmatched_processes) {
    return {GpuStatus::unknown,
            "The driver lists process ids that do not exist here, as it does inside a container." +
                signs,
            kOnTheHost};
  }
  if (!gpu.processes_listed) {
    return {GpuStatus::unknown, "The driver does not list this GPU's processes." + signs,
            gpu.identity.mig ? "Under MIG that list needs root." : kOnTheHost};
  }
  const bool listed_elsewhere = std::ranges::any_of(recording.gpus, [](const GpuSightings& other) {
    return !other.job_processes.empty() || other.unmatched_processes;
  });
  if (listed_elsewhere) {
    return {GpuStatus::not_used, "The driver lists none of its processes on this GPU."};
  }
  if (mapped.suggests_context() ||
      (mapped.has_driver() && !gpu.other_processes && steady.utilization.sum > 0)) {
    return {GpuStatus::unknown,
            "The driver lists none of its processes, but may hide them in a container." + signs,
            kOnTheHost};
  }
  return if_maps_are_missing(recording.survey)
      .value_or(without_context(mapped, "it holds no context"));
}

GpuJudgement judge_without_nvml(const Recording& recording) {
  const Mapped& mapped = recording.survey.mapped;
  if (const std::optional<GpuJudgement> missing = if_maps_are_missing(recording.survey)) {
    return *missing;
  }
  if (mapped.suggests_context() || (recording.kernel_driver && mapped.has_driver())) {
    return {GpuStatus::unknown,
            fmt::format("{}, but NVML, which would tell, cannot be used.",
                        mapped.suggests_context() ? "Its memory map suggests a context"
                                                  : "It has loaded NVIDIA's driver"),
            kRunDoctor};
  }
  return without_context(mapped, recording.kernel_driver
                                     ? "a context needs the driver's own library"
                                     : "this machine has no NVIDIA driver");
}

bool may_use_another_make(const Mapped& mapped) {
  return mapped.has_kind("rocm") ||
         std::ranges::any_of(mapped.devices, [](const std::string& device) {
           return !device.starts_with("/dev/nvidia");
         });
}

}  // namespace

std::string to_text(GpuStatus status) {
  return std::array{"computing", "unknown", "idle_context", "libraries_only", "not_used"}.at(
      static_cast<std::size_t>(status));
}

std::string mebibytes_text(double bytes) { return with_commas(bytes / (1U << 20U)) + " MiB"; }

GpuUse gpu_use_of(const Recording& recording, const Period& steady) {
  GpuUse use;
  std::optional<double> own;
  std::optional<double> anyones;
  for (std::size_t index = 0; index < recording.gpus.size(); ++index) {
    const GpuPeriod period = index < steady.gpus.size() ? steady.gpus[index] : GpuPeriod{};
    const GpuStatus status =
        use.devices.emplace_back(judge_device(recording, index, period)).status;
    if (status == GpuStatus::computing) {
      // A job that shares a GPU waits for the others' work too.
      const double busy = std::max(period.job_utilization.or_zero(), period.utilization.or_zero());
      use.least_busy_percent = std::min(use.least_busy_percent.value_or(busy), busy);
      if (busy > own) {
        own = busy;
        use.others_percent =
            recording.gpus[index].other_processes ? busy - period.job_utilization.or_zero() : 0;
      }
    } else if (status == GpuStatus::unknown && (recording.survey.mapped.has_driver() ||
                                                !recording.gpus[index].job_processes.empty())) {
      anyones = std::max(anyones, period.utilization.value());
    }
  }
  use.busy_is_own = own.has_value();
  use.busy_percent = own ? own : anyones;
  use.overall = use.devices.empty() ? judge_without_nvml(recording)
                                    : std::ranges::min(use.devices, {}, &GpuJudgement::status);
  if (const std::string launcher = recording.survey.launcher();
      !launcher.empty() && use.overall.status > GpuStatus::idle_context) {
    use.overall = {
        GpuStatus::unknown, launcher + " has its work done by processes that are not its children.",
        "Find the job's own process with funnel watch, where it runs, and give that with --pid."};
  } else if (use.overall.status > GpuStatus::idle_context &&
             may_use_another_make(recording.survey.mapped)) {
    use.overall = {GpuStatus::unknown,
                   "It may be using a GPU of another make, which Funnel cannot see.",
                   "That maker's own monitor, such as rocm-smi, can tell."};
  }
  return use;
}

}  // namespace funnel::watch
