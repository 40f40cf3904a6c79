#pragma once

#include <vector>

#include "prepare/source.hpp"

namespace funnel::prepare {

// The files outside the source that may annotate it: those next to its folder, and those in a
// folder such as "annotations" one or two levels up. Each is named as it is seen from there.
std::vector<SourceFile> files_beside(const Source& source, const Request& request);

}  // namespace funnel::prepare
