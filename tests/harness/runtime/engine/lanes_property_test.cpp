#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/runtime/engine/bare_pipeline.hpp"
#include "support/planning.hpp"
#include "support/property.hpp"

namespace funnel::test {
namespace {

// A setting of its own puts a stage in a lane of its own, behind a queue.
std::string own_lane_or_not(Chance& chance) {
  if (chance.one_in(2)) {
    return "";
  }
  const int threads = chance.uniform(1, 5);
  return fmt::format(R"(, "threads": {}, "prefetch": {})", threads, chance.uniform(1, 4));
}

// From the numbers source to the ledger, through stages that pass on, copy or delay the items.
std::string random_stages(Chance& chance, int skip_every) {
  std::string stages = fmt::format(R"({{"stage": "numbers", "skip_every": {}}})", skip_every);
  int count = 0;
  const auto add = [&](const char* entry) {
    stages += fmt::format(R"(, {{"name": "s{}", "stage": {}{}}})", ++count, entry,
                          own_lane_or_not(chance));
  };
  for (int left = chance.uniform(0, 3); left > 0; --left) {
    add(chance.among({R"("simulate")", R"("simulate", "wait_us": 30)",
                      R"("simulate", "locked_us": 5)", R"("shared_copy")"}));
  }
  if (chance.one_in(5)) {
    add(R"("ledger", "batched": false)");
    return stages;
  }
  if (chance.one_in(2)) {
    add(R"("upload")");
  }
  for (int left = chance.uniform(0, 2); left > 0; --left) {
    add(R"("emulated_gpu", "images_per_second": 1e5)");
  }
  add(R"("ledger")");
  return stages;
}

void run_random_stretch(Chance& chance, const PointSpec& point, BarePipeline& bare) {
  const int lane = chance.uniform(0, static_cast<int>(point.lanes.size()) - 1);
  bare.run_laps(lane, chance.uniform(1, 4));
}

void check_deliveries(Chance& chance, const PointSpec& point, int skip_every) {
  const auto is_skipped = [=](std::uint64_t id) { return skip_every > 0 && id % skip_every == 0; };
  BarePipeline bare(point);
  const Ledger& ledger = fresh_ledger();
  const auto fed_so_far = [&] {
    std::set<std::uint64_t> ids;
    for (std::uint64_t position = 0; position < bare.pipeline->position(); ++position) {
      ids.insert(bare.runner.feed().id_at(position));
    }
    std::erase_if(ids, is_skipped);
    return ids;
  };
  for (int stretch = 0; stretch < 12; ++stretch) {
    run_random_stretch(chance, point, bare);
  }

  // Later items push these out of the queues. A busy machine can keep a worker from many stretches.
  std::set<std::uint64_t> owed = fed_so_far();
  ASSERT_FALSE(owed.empty());
  for (std::size_t stretch = 0, seen = 0; stretch < 3000 && !owed.empty(); ++stretch) {
    run_random_stretch(chance, point, bare);
    for (; seen < ledger.ids.size(); ++seen) {
      owed.erase(ledger.ids[seen]);
    }
  }
  EXPECT_EQ(owed.size(), 0) << "items were lost";
  const std::set<std::uint64_t> arrived(ledger.ids.begin(), ledger.ids.end());
  EXPECT_EQ(arrived.size(), ledger.ids.size()) << "items came twice";
  EXPECT_TRUE(std::ranges::includes(fed_so_far(), arrived)) << "skipped or unfed items came";
}

TEST(RandomLanes, DeliverEveryGoodItemExactlyOnceAndIntact) {
  for_each_seed(40, [](Chance& chance) {
    const int skip_every = chance.among({0, 0, 2, 7});
    const int threads = chance.uniform(1, 6);
    const int batch_size = chance.among({1, 2, 3, 8, 17});
    const std::string stages = random_stages(chance, skip_every);
    SCOPED_TRACE(fmt::format("{} threads, batch {}: {}", threads, batch_size, stages));
    check_deliveries(chance, point_of(stages, threads, batch_size), skip_every);
    const Ledger& ledger = fresh_ledger();
    EXPECT_EQ(ledger.damaged, 0);
    EXPECT_EQ(ledger.out_of_turn, 0);
    EXPECT_EQ(ledger.live_instances, 0);
  });
}

}  // namespace
}  // namespace funnel::test
