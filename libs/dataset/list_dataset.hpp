#pragma once

#include <string>

#include "dataset/dataset_options.hpp"
#include "dataset/listing.hpp"
#include "dataset/progress.hpp"

namespace funnel::disk {

// Lists whatever kind of dataset is at an absolute path, which may be a glob or a brace range.
// Throws BadInput if it has no images.
Listing list_dataset(const std::string& path, const DatasetOptions& options,
                     const Progress& progress);

}  // namespace funnel::disk
