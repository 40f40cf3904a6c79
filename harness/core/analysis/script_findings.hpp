// The usual ways in which a job loses time, each with its remedy.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/analysis/script_charges.hpp"

namespace funnel {

// From this share of the job's time on, a loss is worth a finding.
inline constexpr double kNotableLoss = 0.1;

bool is_server(const Charges& charges);

// Those of the loaders and their workers.
std::vector<Warning> loader_findings(const ScriptProfile& profile, const Loop& loop,
                                     const Charges& charges);
// Those of the job's other code. The loop may be null.
std::vector<Warning> code_findings(const ScriptProfile& profile, const Loop* loop,
                                   const Charges& charges, const ScriptContext& context);

struct SlowRank {
  int rank = 0;
  Warning finding;
};

std::optional<SlowRank> slow_rank(const ScriptProfile& profile, std::span<const Loop> loops);

}  // namespace funnel
