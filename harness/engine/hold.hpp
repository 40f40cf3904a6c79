#pragma once

#include <cstdint>

#include "engine/peers.hpp"

namespace funnel {

// Keeps a rank at work through the end of a slice, in two meetings: when all have counted enough,
// and when all have stopped counting. A wait that spans the first is then counted whole, and served
// among all the others. Leaving it out would favour whoever a shared device served last.
class Hold {
 public:
  explicit Hold(Peers& peers) : peers_(&peers) {}

  // Call at the completion that makes enough, and at later ones, from one thread at a time. The
  // caller then waits at the second meeting.
  void advance() {
    if (phase_ == Phase::short_of_enough) {
      peers_->arrive(0);
      phase_ = Phase::enough;
    } else if (phase_ == Phase::enough && peers_->have_all_arrived()) {
      peers_->wait();
      peers_->arrive(0);
      phase_ = Phase::counted;
    } else if (phase_ == Phase::counted && peers_->have_all_arrived()) {
      phase_ = Phase::over;
    }
  }

  [[nodiscard]] bool is_counting() const { return phase_ < Phase::counted; }
  [[nodiscard]] bool is_over() const { return phase_ == Phase::over; }

 private:
  enum class Phase : std::uint8_t { short_of_enough, enough, counted, over };

  Peers* peers_;
  Phase phase_ = Phase::short_of_enough;
};

}  // namespace funnel
