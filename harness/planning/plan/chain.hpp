// Checks that each stage can take what the one before it gives.
#pragma once

#include <span>

#include "planning/plan/catalog.hpp"
#include "planning/plan/entry.hpp"
#include "planning/plan/inspector.hpp"

namespace funnel {

// Fills in each entry's traits, input and output. A pipeline that does not start with a source gets
// the description of generated input as its first input.
void connect_stages(std::span<ResolvedEntry> entries, const Environment& environment,
                    Inspector& inspector, Catalog& catalog);

}  // namespace funnel
