#pragma once

#include <compare>
#include <cstdint>

namespace funnel {

// Hardware on which stages take turns. PCIe carries both directions at once, so each is a channel.
struct Channel {
  std::uint32_t resource = 0;
  int device = 0;
  bool to_host = false;
  auto operator<=>(const Channel&) const = default;
};

}  // namespace funnel
