// In the child: what a plugin says of itself and has loaded, without being given any item.
#pragma once

#include <string>
#include <vector>

#include "core/spec/notes.hpp"
#include "core/spec/point_spec.hpp"

namespace funnel {

// Throws what the stage throws.
Facts facts_after_set_up(const StageSpec& spec, const Environment& environment);

// In the order of loading, as the loader names them.
std::vector<std::string> loaded_shared_objects();

}  // namespace funnel
