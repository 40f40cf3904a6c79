// All that was seen of a job: what the watcher makes and the diagnosis reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/spec/script_profile.hpp"
#include "targets/job/watch/gpu_sampler.hpp"
#include "targets/job/watch/period.hpp"
#include "targets/job/watch/survey.hpp"

namespace funnel::watch {

struct Recording {
  int pid = 0;
  // Whether Funnel started it, or it had begun only just before.
  bool from_start = false;
  bool asked_for_traffic = false;
  // By wall_seconds(), which the timeline counts from.
  double started = 0;
  std::vector<Period> timeline;
  Survey survey;
  // If Funnel tried to look inside the job, and whether it could put its probe there.
  bool has_probe = false;
  std::optional<ScriptProfile> script;

  std::vector<GpuSightings> gpus;
  std::optional<Nvml::Failure> nvml_failure;
  bool kernel_driver = false;
  // Empty if they are not known.
  std::string kernel_driver_version;
  std::string user_driver_version;

  // Funnel's own.
  double watcher_cpu_seconds = 0;
};

}  // namespace funnel::watch
