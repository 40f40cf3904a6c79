#include "targets/pipeline/ranks/placement.hpp"

#include <gmock/gmock.h>

#include "funnel/plugin.h"
#include "targets/pipeline/ranks/launcher.hpp"

namespace funnel::test {
namespace {

using testing::ElementsAre;

RankInfo on(const char* host, std::set<int> cpus, std::vector<std::string> gpus = {}) {
  RankInfo rank{.cpus = std::move(cpus), .gpus = std::move(gpus)};
  rank.machine.hostname = host;
  return rank;
}

template <typename Member>
auto placed(const std::vector<RankInfo>& ranks, Member Rank::* member) {
  std::vector<Member> all;
  std::ranges::transform(place_ranks(ranks), std::back_inserter(all), member);
  return all;
}

TEST(Placement, CpusAreDividedOnlyWhereMasksOverlapOnOneHost) {
  const std::vector ranks{on("a", {0, 1, 2}), on("b", {0, 1}), on("a", {2, 3}), on("a", {4})};
  EXPECT_THAT(placed(ranks, &Rank::cores), ElementsAre(2.5, 2, 1.5, 1));
  EXPECT_THAT(placed(ranks, &Rank::local_rank), ElementsAre(0, 0, 1, 2));
  EXPECT_EQ(total_cores(place_ranks(std::vector(6, on("a", {0, 1})))), 2);
}

TEST(Placement, AQuotaIsDividedAmongThoseUnderIt) {
  std::vector ranks(3, on("a", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
  for (RankInfo& rank : ranks) {
    rank.machine.cpu_quota = 3;
    rank.quota_group = &rank == &ranks.back() ? 2 : 1;
  }
  EXPECT_THAT(placed(ranks, &Rank::cores), ElementsAre(1.5, 1.5, 3));
}

TEST(Placement, GpusGoByLocalRankUnlessTheLauncherHasGivenThemOut) {
  const RankInfo a = on("a", {0}, {"0", "1"});
  EXPECT_THAT(placed({a, on("b", {0}, {"0", "1"}), a, a}, &Rank::gpu),
              ElementsAre("0", "0", "1", "0"));
  EXPECT_THAT(
      placed({on("a", {0}, {"0", "1"}), on("a", {1}, {"2", "3"}), on("a", {2})}, &Rank::gpu),
      ElementsAre("0", "2", ""));
}

TEST(Placement, RanksAreNoOtherLoadToEachOtherAndASharedGpuIsNamed) {
  Measurement own{.stages = {{.facts = {{FUNNEL_FACT_PCI_BUS_ID, "0A"}}}}};
  own.load = {.other_cores = 1.5, .own_cores = 1};
  const Measurement all = combined(
      {own, own, own}, place_ranks(std::vector{on("a", {0, 1}), on("b", {0, 1}), on("a", {0, 1})}));
  EXPECT_EQ(all.load.other_cores, 0.5);
  EXPECT_EQ(all.of_rank(1).load.other_cores, 1.5);
  ASSERT_EQ(all.warnings.size(), 1);
  EXPECT_THAT(all.warnings[0].message, testing::HasSubstr("Ranks 0 and 2 on a use the same GPU"));
}

std::string launch_of(const Variables& variables, bool has_terminal = false) {
  const std::optional<Launch> launch = launch_in(variables, has_terminal);
  return launch ? launch->launcher + " " + std::to_string(launch->size) : "plain";
}

TEST(Launcher, TheInnermostOneCounts) {
  EXPECT_EQ(launch_of({{"OMPI_COMM_WORLD_SIZE", "8"}, {"SLURM_STEP_NUM_TASKS", "2"}}),
            "Open MPI 8");
  EXPECT_EQ(launch_of({{"PMI_SIZE", "8"}, {"SLURM_STEP_NUM_TASKS", "1"}}), "PMI 8");
  EXPECT_EQ(launch_of({{"PMI_SIZE", "8"}, {"SLURM_STEP_NUM_TASKS", "8"}}), "Slurm 8");
  EXPECT_EQ(launch_of({{"PMIX_RANK", "3"}}), "PMI 0");
  const Variables interactive{{"SLURM_PTY_PORT", "1"}, {"SLURM_STEP_NUM_TASKS", "8"}};
  EXPECT_EQ(launch_of(interactive, true), "plain");
  EXPECT_EQ(launch_of(interactive), "Slurm 8");
  EXPECT_EQ(launch_of({{"OMPI_COMM_WORLD_SIZE", ""}}), "plain");
}

}  // namespace
}  // namespace funnel::test
