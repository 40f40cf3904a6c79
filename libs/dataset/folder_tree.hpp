#pragma once

#include <string>
#include <vector>

#include "dataset/dataset_options.hpp"
#include "dataset/listing.hpp"
#include "dataset/other_data.hpp"
#include "dataset/progress.hpp"

namespace funnel::disk {

struct FolderTree {
  Listing images;
  std::vector<std::string> shards;
  std::vector<std::string> databases;  // folders that hold an LMDB
  OtherData other_data;
};

// All that is under root, sorted by folder and then by name.
FolderTree walk_folder_tree(const std::string& root, const DatasetOptions& options,
                            const Progress& progress);

}  // namespace funnel::disk
