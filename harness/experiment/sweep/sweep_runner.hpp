// Measures those of a plan's points that the result lacks, saving it after each.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "base/progress.hpp"
#include "experiment/sweep/target.hpp"
#include "planning/plan/plan.hpp"
#include "results/file/result_output.hpp"
#include "results/result/result.hpp"

namespace funnel {

class SweepRunner {
 public:
  // The result has no points, or those of an earlier run of the same plan.
  SweepRunner(const Plan& plan, Result& result, ResultOutput& output, Target& target);

  // Whatever it throws, the result holds the points that were finished.
  void run(std::optional<double> budget_seconds);

 private:
  void measure_point(std::size_t index, std::size_t run);
  void run_all();
  void run_within(double seconds);
  // Without `seconds`, each takes the config's time.
  void settle_close_points(std::optional<double> seconds);
  [[nodiscard]] bool is_settled(const std::vector<Candidate>& workload) const;
  void measure_again(const std::vector<std::size_t>& contenders);
  [[nodiscard]] std::vector<std::size_t> affordable(const std::vector<Candidate>& contenders) const;
  std::vector<Measurement> measure(const std::vector<std::size_t>& points, std::size_t run);

  const Plan* plan_;
  Result* result_;
  ResultOutput* output_;
  Target* target_;
  // For each point: how many runs the result had at the start, and those since, until its last.
  std::vector<std::size_t> stored_runs_;
  std::vector<std::vector<Measurement>> runs_;
  std::set<std::size_t> measured_now_;
  Progress progress_;
  // In place of the config's time for a point, if it is less.
  double most_seconds_ = Assignment{}.most_seconds;
  bool has_measured_ = false;
};

}  // namespace funnel
