// Runs changed pipelines in turn with the baseline, a cycle of each at a time.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "experiment/advice/samples.hpp"
#include "experiment/advice/trials.hpp"
#include "planning/plan/plan.hpp"
#include "results/result/result.hpp"
#include "targets/pipeline/process/supervisor.hpp"

namespace funnel::advise {

class TrialRunner {
 public:
  // config has the baseline as its one point, and the result has its dataset and machine.
  TrialRunner(Config config, PointSpec baseline, const Analysis& analysis, const Result& result,
              Supervisor& supervisor, Catalog& catalog);

  // Trials' processes keep the samples' files open.
  ~TrialRunner() { supervisor_->dismiss(); }
  TrialRunner(const TrialRunner&) = delete;
  TrialRunner& operator=(const TrialRunner&) = delete;

  // It adds to any rounds that they have. A trial that fails says why, and the others go on. An
  // interruption, or the run's cap on traffic, leaves the rest unfinished.
  void run(std::span<Outcome* const> outcomes, const std::string& label);
  [[nodiscard]] bool was_interrupted() const { return was_interrupted_; }
  // The source alone, reading cold for this long.
  Measurement read_for(double seconds);

  // Every time that the baseline was measured. The first has its survey.
  [[nodiscard]] const std::vector<Measurement>& baseline_runs() const { return baseline_runs_; }
  // The baseline's share of the workers that ran beside that first one.
  [[nodiscard]] double first_baseline_share() const { return first_baseline_share_; }
  [[nodiscard]] const PointSpec& baseline() const { return baseline_; }
  [[nodiscard]] Samples& samples() { return samples_; }
  // Whether a dataset of this size would stay in the page cache.
  [[nodiscard]] bool fits_in_memory(double bytes) const;

 private:
  PointSpec plan(const Config& config);
  PointSpec plan(Change change);
  std::vector<std::vector<Outcome*>> plan_groups(std::span<Outcome* const> outcomes);
  void measure_together(std::span<Outcome* const> group, const Tick& tick);
  void measure_or_split(std::span<Outcome* const> group, const std::string& label);
  [[nodiscard]] bool fits_with(std::span<Outcome* const> group, const Outcome& next) const;

  Config config_;
  PointSpec baseline_;
  const Result* result_;
  Supervisor* supervisor_;
  Catalog* catalog_;
  Samples samples_;
  Progress progress_;
  std::vector<Measurement> baseline_runs_;
  double first_baseline_share_ = 1;
  std::size_t planned_ = 0;
  std::size_t done_ = 0;
  bool was_interrupted_ = false;
};

}  // namespace funnel::advise
