#include "targets/pipeline/engine/rank_sync.hpp"

#include <bit>
#include <cstdint>

namespace funnel {

bool RankSync::any(bool vote) const { return least(vote ? 0 : 1) == 0; }

std::size_t RankSync::least(std::size_t count) const {
  return has_peers() ? std::countr_zero(peers_->meet(static_cast<std::uint8_t>(1U << count)))
                     : count;
}

void RankSync::close_together(WindowCounter& counter) const {
  counter.wait_until_closed();
  if (has_peers() && !counter.is_abandoned()) {
    meet();
    counter.reopen();
    counter.wait_until_closed();
    meet();
  }
}

}  // namespace funnel
