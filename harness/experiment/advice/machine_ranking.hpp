// What the job would cost on the machines of a price list. Pure functions of a finished result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/result/result.hpp"

namespace funnel::advise {

struct MachineChoice {
  std::vector<Offer> offers;
  // From --gpu.
  std::optional<std::string> gpu;
};

// Rejects what can be seen to give no ranking before anything is measured.
void check_choice(const MachineChoice& choice, bool is_emulated);

// For a result that has advice.
MachineRanking rank_machines(const Result& result, const MachineChoice& choice);

}  // namespace funnel::advise
