// This process as one of a launcher's ranks: who the others are, and what is its own.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "planning/plan/plan.hpp"
#include "results/result/rank.hpp"
#include "targets/pipeline/process/supervisor.hpp"
#include "targets/pipeline/ranks/launcher.hpp"
#include "targets/pipeline/ranks/world.hpp"

namespace funnel {

class RankGroup {
 public:
  RankGroup(std::unique_ptr<Transport> transport, std::string launcher);

  // The first step: each rank learns where all of them run. All must have the same build.
  void introduce(const std::string& build);

  World& world() { return world_; }
  [[nodiscard]] const std::string& launcher() const { return launcher_; }
  [[nodiscard]] const std::vector<Rank>& ranks() const { return ranks_; }
  [[nodiscard]] const Rank& own() const { return ranks_[world_.rank()]; }

  // Gives its children this rank's GPU and none of the launcher's variables, and lets them meet.
  void attend(Supervisor& supervisor);
  // To plan with. It has the fewest cores of any rank, so that all sweep the same threads.
  [[nodiscard]] Environment planning_environment() const;
  // The second step: `make_plan` gives each rank's, which must agree. Each then has its own cores.
  void agree_on_plan(const std::function<Plan&()>& make_plan);

 private:
  std::uint8_t meet(std::uint8_t votes);

  World world_;
  std::string launcher_;
  std::vector<Rank> ranks_;
};

}  // namespace funnel
