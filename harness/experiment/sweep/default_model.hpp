#pragma once

#include <optional>

#include "core/spec/notes.hpp"
#include "planning/config/defaults.hpp"
#include "planning/plan/catalog.hpp"

namespace funnel {

struct ModelChoice {
  DefaultModel model;
  // Why the model is emulated, if the user did not ask for that.
  std::optional<Warning> note;
};

// The default pipeline's model, from the flags and the machine.
ModelChoice choose_default_model(const Overrides& overrides, Inspector& inspector);

}  // namespace funnel
