// What a server spends its time on, from the stacks that were sampled under load.
#pragma once

#include <optional>
#include <string>

#include "core/analysis/script.hpp"

namespace funnel {

struct ServerAnalysis {
  // As funnel watch gives them.
  std::string gpu_state;
  std::string gpu_evidence;
  std::string summary;
  double cores = 0;
  // "preprocessing", "json", "model", "http", "other_code" or "waiting". Empty if neither its
  // stacks nor a busy GPU were seen.
  std::string work;
  // Of its time, or for a model on a GPU of that GPU's.
  double share = 0;
  // The costliest in that work: "preprocess (app.py:12)".
  std::string function;
  // What keeps it from doing more of that at once: "event_loop", "gil", "gpu", or nothing.
  std::string serialised_by;
  // Its findings include those from outside.
  std::optional<ScriptAnalysis> inside;
};

// Fills in the work, its function, and what serialises it. busy_processes is as in a watch's
// period.
void explain_server(const ScriptProfile& profile, std::optional<double> gpu_busy_share,
                    double busy_processes, ServerAnalysis& server);

}  // namespace funnel
