// A stage is timed alone on far fewer items than the pipeline takes. Where their sizes vary widely,
// one large item more or less among them moves its cost by a tenth. This takes that chance out.
#pragma once

#include <span>

#include "core/spec/measurement.hpp"

namespace funnel {

// Of the items that the pipeline delivered in its windows. Zero if the source tells no sizes.
double delivered_item_bytes(std::span<const Round> rounds);

// A stage's time as a straight line over an item's size in the source.
class SizeLine {
 public:
  // It changes no tally.
  SizeLine() = default;
  // From calls that were timed one by one.
  SizeLine(const Tally& solo, double wanted_bytes);

  // What the tally would be if its items had had the wanted size on average.
  [[nodiscard]] Tally at_wanted_size(Tally tally) const;

 private:
  double wanted_bytes_ = 0;
  double fixed_seconds_ = 0;
  double seconds_per_byte_ = 0;
};

}  // namespace funnel
