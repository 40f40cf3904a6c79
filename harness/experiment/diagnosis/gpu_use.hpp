// What a job does with each GPU. Missing evidence gives "unknown", never "not used".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "targets/job/watch/recording.hpp"

namespace funnel::watch {

// For several GPUs, the first of these that any has is the job's.
enum class GpuStatus : std::uint8_t { computing, unknown, idle_context, libraries_only, not_used };
std::string to_text(GpuStatus status);

struct GpuJudgement {
  GpuStatus status = GpuStatus::unknown;
  std::string evidence;
  // What to try, if it is unknown.
  std::string next;
};

struct GpuUse {
  GpuJudgement overall;
  // In the order of the recording's GPUs.
  std::vector<GpuJudgement> devices;
  // How busy the busiest of the job's GPUs is, and whether the job is known to work on it.
  std::optional<double> busy_percent;
  bool busy_is_own = false;
  // The part of that which is other processes' work.
  double others_percent = 0;
  std::optional<double> least_busy_percent;
};

GpuUse gpu_use_of(const Recording& recording, const Period& steady);

// As nvidia-smi gives memory: "88 MiB".
std::string mebibytes_text(double bytes);

}  // namespace funnel::watch
