// Puts a name and a remedy to each thing that can be wrong with a plugin.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiment/plugin_check/report.hpp"
#include "targets/pipeline/plugin_check/trial.hpp"

namespace funnel {

Fault load_fault(const Error& error, const std::string& library, double timeout_seconds);

// Mistakes that do not stop a plugin from loading.
std::vector<Fault> declaration_faults(const Descriptor& descriptor);

// place names the callbacks that were running. Nothing if the stage only refused its input.
std::optional<Fault> call_fault(const Error& error, const std::string& place,
                                double timeout_seconds);

std::vector<Fault> observed_faults(const Observations& seen);

}  // namespace funnel
