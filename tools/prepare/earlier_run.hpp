// What earlier runs have left in the destination. Nothing of it is ever deleted.
#pragma once

#include "prepare/checksums.hpp"
#include "prepare/selection.hpp"

namespace funnel::prepare {

struct Remaining {
  // Those that are new, or whose source has changed or cannot be reached.
  Files images;
  // Copies whose source is not listed, but may only be offline.
  std::vector<Skipped> out_of_reach;
};

// Restarts the journal and the checksums. Rejects a destination with a copy that this run would not
// write, or cannot replace.
Remaining continue_earlier_run(const Files& selected, const Source& source, const Request& request,
                               Destination& destination, Store& store, Journal& journal,
                               Checksums& checksums);

}  // namespace funnel::prepare
