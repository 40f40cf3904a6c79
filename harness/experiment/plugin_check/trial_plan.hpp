// Which trials a plugin gets.
#pragma once

#include <vector>

#include "planning/config/defaults.hpp"
#include "planning/plan/catalog.hpp"
#include "targets/pipeline/plugin_check/trial.hpp"

namespace funnel {

// A config of one point: the plugin, after a copy if it takes device memory.
struct TrialPoint {
  Params params;
  Config config;
};

// Rejects overrides that are mistyped or leave out a required parameter, and a plugin that Funnel
// cannot feed. Planning the points one by one lets a plugin refuse some of them.
std::vector<TrialPoint> trial_points(const Descriptor& plugin, const Overrides& overrides,
                                     Catalog& built_in);

// Every input that the point's stage says it can take. A source has one, which is empty.
std::vector<funnel_buffer> trial_inputs(const PointSpec& point, const Descriptor& plugin);

// Configures the point's stages for that input.
Trial make_trial(PointSpec point, const funnel_buffer& input, Inspector& inspector);

}  // namespace funnel
