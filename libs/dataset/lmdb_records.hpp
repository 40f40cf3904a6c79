#pragma once

#include <string>

#include "dataset/dataset_options.hpp"
#include "dataset/listing.hpp"
#include "dataset/progress.hpp"

namespace funnel::disk {

// The records in an LMDB's data file, by key, and where their values lie in it. Nothing is written,
// not even a lock file. Throws BadInput if it holds no images, or if the build has no liblmdb.
Listing list_lmdb_records(const std::string& data_file, const DatasetOptions& options,
                          Progress progress);

}  // namespace funnel::disk
