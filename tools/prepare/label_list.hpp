// The labels of files that were prepared from a list, shards or an LMDB, where no folder gives
// them.
#pragma once

#include <string>
#include <vector>

#include "prepare/journal.hpp"

namespace funnel::prepare {

inline constexpr const char* kLabelListName = "prepared.csv";

bool needs_label_list(const Source& source, const Request& request);

// "path,label" for each image that the destination has, in the source's order.
std::string label_list_text(const Source& source, const std::vector<Record>& records);

}  // namespace funnel::prepare
