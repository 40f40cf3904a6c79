// Label images, such as segmentation masks, known by their usual names.
#pragma once

#include <string>
#include <string_view>

#include "dataset/listing.hpp"

namespace funnel::disk {

// A glob for the name without its extension that also matches its like, such as "masks/*" or
// "*_mask". Nothing unless it is the name of a mask. A JPEG never is one, since "mask" is also a
// class of photos.
std::string mask_pattern_of(std::string_view name);

// Adds a warning if some of the items are masks and some are not.
void warn_of_masks(Listing& listing);

}  // namespace funnel::disk
