#pragma once

#include <string>
#include <vector>

#include "dataset/dataset_options.hpp"
#include "dataset/listing.hpp"
#include "dataset/progress.hpp"

namespace funnel::disk {

// The images in WebDataset shards, in their order. Throws BadInput, naming the dataset, if there
// are none.
Listing list_tar_shards(const std::vector<std::string>& shards, const std::string& dataset,
                        const DatasetOptions& options, const Progress& progress);

}  // namespace funnel::disk
