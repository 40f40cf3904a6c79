#pragma once

#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "protect/connections.hpp"

namespace funnel::protect {

// A trial must not appear among the user's experiments, nor continue one of them. What a tracker
// then keeps on disk is dropped with the job's other files.
inline void switch_off_trackers() {
  for (const auto& [name, value] : {std::pair{"WANDB_MODE", "disabled"},
                                    {"SWANLAB_MODE", "disabled"},
                                    {"NEPTUNE_MODE", "offline"},
                                    {"COMET_START_ONLINE", "0"},
                                    {"CLEARML_OFFLINE_MODE", "1"},
                                    {"DVC_STUDIO_OFFLINE", "true"},
                                    {"DISABLE_MLFLOW_INTEGRATION", "TRUE"},
                                    // Reports of usage, for which the job would be stopped.
                                    {"DO_NOT_TRACK", "1"},
                                    {"ORT_DISABLE_TELEMETRY", "1"},
                                    {"YOLO_OFFLINE", "true"}}) {
    setenv(name, value, 1);
  }
  // MLflow then uses a local folder. A script may count on the variable being there.
  if (std::getenv("MLFLOW_TRACKING_URI") != nullptr) {
    setenv("MLFLOW_TRACKING_URI", "", 1);
  }
  for (const char* name : {"MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"}) {
    unsetenv(name);
  }
  // Under ssh -X the display is a server outside the job, and matplotlib would try it.
  const char* display = std::getenv("DISPLAY");
  if (display != nullptr && *display != ':' && !is_network_allowed()) {
    unsetenv("DISPLAY");
  }
}

}  // namespace funnel::protect
