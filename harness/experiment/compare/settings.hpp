// The settings of a stored result's pipeline.
#pragma once

#include <string>
#include <vector>

#include "results/result/result.hpp"

namespace funnel {

struct PipelineSettings {
  // The entries that ran at any point, in order: "decode", "model (emulated_gpu)".
  std::vector<std::string> entries;
  // NAME.KEY, for the keys that have one value throughout, from the config or from --set.
  Params fixed;
  // Those that the sweep gave several values.
  std::vector<std::string> swept;
  // Of a script.
  std::vector<std::string> command;
};

PipelineSettings settings_of(const Result& result);

// Null if it has none.
const StageCost* stage_named(const Analysis& analysis, const std::string& name);

}  // namespace funnel
