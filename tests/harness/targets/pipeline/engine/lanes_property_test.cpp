#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/targets/pipeline/engine/bare_pipeline.hpp"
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

// How often each id arrived, once all that `owed` lists has, or many more stretches have run.
std::map<std::uint64_t, int> arrivals(Chance& chance, BarePipeline& bare, const Ledger& ledger,
                                      const std::map<std::uint64_t, int>& owed) {
  std::map<std::uint64_t, int> arrived;
  const auto is_owed = [&arrived](const auto& item) { return arrived[item.first] < item.second; };
  for (std::size_t stretch = 0, seen = 0; stretch < 3000 && std::ranges::any_of(owed, is_owed);
       ++stretch) {
    run_random_stretch(chance, bare.runner.spec(), bare);
    for (; seen < ledger.ids.size(); ++seen) {
      ++arrived[ledger.ids[seen]];
    }
  }
  return arrived;
}

void expect_arrivals(const std::map<std::uint64_t, int>& arrived,
                     const std::map<std::uint64_t, int>& owed) {
  for (const auto& [id, count] : owed) {
    EXPECT_EQ(arrived.contains(id) ? arrived.at(id) : 0, count) << "item " << id;
  }
  EXPECT_EQ(fresh_ledger().damaged, 0);
}

TEST(RandomLanes, FanOutAndRaggedBatchesDeliverEachCopyOnce) {
  for_each_seed(25, [](Chance& chance) {
    const bool twice = chance.one_in(2);
    std::string stages =
        R"({"stage": "numbers"}, {"stage": "copies")" + own_lane_or_not(chance) + "}";
    stages += twice ? R"(, {"stage": "copies", "name": "again", "modulo": 3)" +
                          own_lane_or_not(chance) + "}"
                    : "";
    stages +=
        chance.one_in(2) ? R"(, {"stage": "shared_copy")" + own_lane_or_not(chance) + "}" : "";
    const bool ragged = chance.one_in(2);
    stages += ragged ? R"(, {"stage": "stack")" + own_lane_or_not(chance) + "}" : "";
    SCOPED_TRACE(stages);
    const int threads = chance.uniform(1, 5);
    BarePipeline bare(
        point_of(stages + R"(, {"stage": "ledger"})", threads, chance.among({2, 3, 8})));
    std::map<std::uint64_t, int> owed;
    for (std::uint64_t position = 0; position < 40; ++position) {
      const std::uint64_t id = bare.runner.feed().id_at(position);
      owed[id] = static_cast<int>((id % 4) * (twice ? id % 3 : 1));
    }
    expect_arrivals(arrivals(chance, bare, fresh_ledger(), owed), owed);
    // What is filtered out is no fault.
    for (const auto& [id, item] : bare.runner.skips().items()) {
      EXPECT_TRUE(ragged && id % 10 == 9) << id;
    }
  });
}

TEST(RandomLanes, AStreamDeliversEachItemOnceInEveryPass) {
  for_each_seed(20, [](Chance& chance) {
    const int shards = chance.uniform(1, 6);
    const int threads = chance.uniform(1, 6);
    const std::string stages = fmt::format(
        R"({{"stage": "shards", "shards": {}}}, {{"stage": "shared_copy"{}}}, {{"stage": "ledger"}})",
        shards, own_lane_or_not(chance));
    SCOPED_TRACE(fmt::format("{} threads: {}", threads, stages));
    BarePipeline bare(point_of(stages, threads, chance.among({1, 3, 8})));
    EXPECT_EQ(bare.runner.lane(0).workers, std::min(threads, shards));
    EXPECT_EQ(bare.runner.warnings().size(), threads > shards ? 1 : 0);
    // The probe took the first worker's first items.
    std::map<std::uint64_t, int> owed;
    for (int shard = 0; shard < shards; ++shard) {
      for (int place = 0; place < 3 + shard; ++place) {
        owed[40'000 + (100 * shard) + place] = owed[50'000 + (100 * shard) + place] = 1;
      }
    }
    expect_arrivals(arrivals(chance, bare, fresh_ledger(), owed), owed);
  });
}

TEST(RandomLanes, ASourceOfBatchesDeliversEachWholeOneOnce) {
  for_each_seed(10, [](Chance& chance) {
    const int batch_size = chance.among({1, 2, 5});
    const std::string stages = R"({"stage": "counting"}, {"stage": "ledger", "labelled": false)" +
                               own_lane_or_not(chance) + "}";
    BarePipeline bare(point_of(stages, chance.uniform(1, 4), batch_size));
    std::map<std::uint64_t, int> owed;
    for (int id = batch_size; id < 30 * batch_size; ++id) {
      owed[id] = 1;
    }
    expect_arrivals(arrivals(chance, bare, fresh_ledger(), owed), owed);
  });
}

}  // namespace
}  // namespace funnel::test
