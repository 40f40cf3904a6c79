#pragma once

#include <string>

#include "core/spec/descriptor.hpp"
#include "core/spec/point_spec.hpp"

namespace funnel {

// The planner's way to ask plugins questions without loading them itself. A plugin that dies or
// hangs in any of these gives an Error of kind crashed.
class Inspector {
 public:
  virtual ~Inspector() = default;
  virtual Descriptor describe(const std::string& library) = 0;
  // The spec with the input that it wants in place of the one that is offered.
  virtual StageSpec describe_input(const StageSpec& spec, const Environment& environment) = 0;
  // The spec with its traits and output filled in.
  virtual StageSpec configure(const StageSpec& spec, const Environment& environment) = 0;
};

}  // namespace funnel
