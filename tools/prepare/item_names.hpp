// Gives the items of a list, of shards or of an LMDB the names that they have in the destination.
// Each is a relative path that stays inside it, and no two are the same.
#pragma once

#include <vector>

#include "dataset/listing.hpp"
#include "prepare/request.hpp"
#include "prepare/source_file.hpp"

namespace funnel::prepare {

// The preferred folder if it holds all of the listed files, or else the deepest that does.
fs::path common_folder(const disk::Listing& listing, const fs::path& preferred);

// One for each item, in order. The names of files start from that folder.
std::vector<SourceFile> named_items(const disk::Listing& listing, const fs::path& folder);

// What WebDataset groups members by: a name up to the first dot of its last part.
std::string_view sample_key_of(std::string_view name);

}  // namespace funnel::prepare
