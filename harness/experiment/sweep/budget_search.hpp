// Chooses which points of a sweep to run when there is no time for them all.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "experiment/sweep/cost_model.hpp"

namespace funnel {

class BudgetSearch {
 public:
  // specs and the result's points are in step. A point that has failed already has no stages.
  BudgetSearch(std::vector<const PointSpec*> specs, Result& result);

  // Points that between them have every setting of every stage that is yet to be timed.
  [[nodiscard]] std::vector<std::size_t> probes() const;
  // The point that is most worth running, of the workload that has had fewest runs. Nullopt once
  // none could be its workload's best.
  [[nodiscard]] std::optional<std::size_t> most_promising() const;

  // After a point was run. A probe is too short to decide, so its point may be chosen again.
  void learn(std::size_t point, bool was_probe);

 private:
  [[nodiscard]] double hope(std::size_t point) const;

  std::vector<const PointSpec*> specs_;
  Result* result_;
  CostModel model_;
  std::vector<std::vector<std::string>> keys_;
  std::vector<std::optional<Prospect>> prospects_;
  std::vector<bool> settled_;
  std::vector<std::vector<std::size_t>> workloads_;
  // How far each point that was run was from its forecast.
  std::vector<double> errors_;
};

}  // namespace funnel
