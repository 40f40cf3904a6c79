#pragma once

#include <optional>

#include "prepare/source.hpp"

namespace funnel::prepare {

// Looks into a few of the files that lie with the images, or in a folder of annotations beside
// theirs.
std::optional<Warning> find_boxes_in_pixels(const Source& source);

}  // namespace funnel::prepare
