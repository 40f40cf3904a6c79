// What earlier runs have left in the destination. Nothing of it is ever deleted.
#pragma once

#include <functional>

#include "prepare/checksums.hpp"
#include "prepare/selection.hpp"
#include "prepare/workers.hpp"

namespace funnel::prepare {

struct Remaining {
  // Those that are new, or whose source has changed or cannot be reached.
  Files images;
  // Copies whose source is not listed, but may only be offline.
  std::vector<Skipped> out_of_reach;
  std::vector<Warning> warnings;
};

// What converting each of the images would give, without writing them.
using Review = std::function<std::vector<Outcome::Facts>(const Files& images)>;

// Restarts the journal and the checksums. Rejects a destination with a copy that this run would not
// write, or cannot replace.
Remaining continue_earlier_run(const Files& selected, const Files& annotations,
                               const Source& source, const Request& request,
                               Destination& destination, Store& store, Journal& journal,
                               Checksums& checksums, const Review& review);

}  // namespace funnel::prepare
