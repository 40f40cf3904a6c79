#include "targets/pipeline/engine/feed.hpp"

#include <gtest/gtest.h>

#include <set>

namespace funnel::test {
namespace {

TEST(Feed, VisitsEveryItemBeforeRepeatingOne) {
  for (const std::uint64_t count : {1, 2, 3, 64, 1000}) {
    const Feed feed(count, 9);
    std::set<std::uint64_t> seen;
    for (std::uint64_t position = 17; position < 17 + count; ++position) {
      seen.insert(feed.id_at(position));
    }
    EXPECT_EQ(seen.size(), count);
    EXPECT_EQ(*seen.rbegin(), count - 1);
  }
}

TEST(Feed, DrawsFromTheWholeDatasetBySeed) {
  std::set<std::uint64_t> tenths;
  int differing = 0;
  for (std::uint64_t position = 0; position < 100; ++position) {
    tenths.insert(shuffled(position, 1'000'000, 1) / 100'000);
    differing += shuffled(position, 1'000'000, 1) != shuffled(position, 1'000'000, 2) ? 1 : 0;
  }
  EXPECT_EQ(tenths.size(), 10);
  EXPECT_EQ(differing, 100);
}

TEST(Feed, MeetsRareLargeItemsInProportionWhateverTheSeed) {
  const auto is_large = [](std::uint64_t id) { return id % 50 == 0; };
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Feed feed(5000, seed);
    feed.spread_by_size([&](std::uint64_t id) { return is_large(id) ? 9'000'000 : 100'000 + id; });
    std::set<std::uint64_t> seen;
    for (std::uint64_t start = 0; start < 5000; start += 500) {
      int large = 0;
      for (std::uint64_t position = start; position < start + 500; ++position) {
        large += is_large(feed.id_at(position)) ? 1 : 0;
        seen.insert(feed.id_at(position));
      }
      EXPECT_NEAR(large, 10, 2);
    }
    EXPECT_EQ(seen.size(), 5000);
  }
}

TEST(Feed, GivesEachItemItsSize) {
  Feed feed(100, 3);
  feed.spread_by_size([](std::uint64_t id) { return 1000 + id; });
  Packet packet;
  for (std::uint64_t position = 0; position < 250; ++position) {
    feed.fill(packet, position);
    EXPECT_EQ(packet.source_bytes, 1000 + packet.ids[0]);
  }
}

}  // namespace
}  // namespace funnel::test
