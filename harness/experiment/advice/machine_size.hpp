// From the trials to the advice's sizing.
#pragma once

#include <vector>

#include "experiment/advice/sizing.hpp"
#include "experiment/advice/trial_runner.hpp"

namespace funnel::advise {

struct SizingTrials {
  // Null if no fix is worth having.
  const Outcome* fixes = nullptr;
  // The trial with the most threads, or null.
  const Analysis* crowded = nullptr;
  // How many readers a trial showed to help, or zero.
  int readers = 0;
  // Whether to size a machine even for a model of which only a part ran.
  bool sizes_partial_model = false;
};

void add_sizing(Result& result, TrialRunner& runner, const SizingTrials& trials,
                const Layout& layout);

}  // namespace funnel::advise
