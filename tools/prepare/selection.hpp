// Which images a run takes, and in which order.
#pragma once

#include <vector>

#include "prepare/store.hpp"

namespace funnel::prepare {

using Files = std::vector<const SourceFile*>;

// All, or the middle one of each of `count` equal stretches.
Files spread_evenly(const Files& files, std::size_t count);

// Shards and an LMDB are read from end to end, so for them the classes are mixed.
Files select_images(const Source& source, const Request& request);

}  // namespace funnel::prepare
