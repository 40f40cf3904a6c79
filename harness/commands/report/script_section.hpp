#pragma once

#include "results/file/field.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// The functions, the flame graph and the loop's timeline, if the file has the probe's figures.
void add_script(const Field& root, Section& document);

}  // namespace funnel::reporting
