#include "engine/window.hpp"

#include <gtest/gtest.h>

namespace funnel::test {
namespace {

struct LatePeers final : Peers {
  void arrive(std::uint8_t /*votes*/) override { ++arrivals; }
  bool have_all_arrived() override { return have_come; }
  std::uint8_t wait() override {
    have_come = false;
    return 0;
  }

  int arrivals = 0;
  bool have_come = false;
};

TEST(WindowAmongRanks, CountsWholeBurstsUntilAllHaveEnoughAndWorksOnUntilAllHaveCounted) {
  LatePeers peers;
  Window window({.ramp = 2, .counted = 4, .burst = 2}, &peers);
  for (int item = 1; item <= 11; ++item) {
    EXPECT_FALSE(window.count());
    EXPECT_EQ(peers.arrivals, item < 6 ? 0 : 1);
  }
  peers.have_come = true;
  for (int item = 12; item <= 15; ++item) {
    EXPECT_FALSE(window.count());
  }
  EXPECT_EQ(peers.arrivals, 2);
  peers.have_come = true;
  EXPECT_TRUE(window.count());
  EXPECT_TRUE(window.closed());
  EXPECT_EQ(window.completions(), 10);
}

}  // namespace
}  // namespace funnel::test
