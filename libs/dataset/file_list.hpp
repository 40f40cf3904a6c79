#pragma once

#include <string>
#include <vector>

#include "dataset/dataset_options.hpp"
#include "dataset/listing.hpp"
#include "dataset/progress.hpp"

namespace funnel::disk {

// The files that a list names, in its order: "path", "path label", or a table. Throws BadInput if
// it names none.
Listing read_file_list(const std::string& list, const DatasetOptions& options, Progress progress);

// These files, given by absolute paths below the root, without labels.
Listing list_files(const std::vector<std::string>& paths, const std::string& root,
                   Progress progress);

}  // namespace funnel::disk
