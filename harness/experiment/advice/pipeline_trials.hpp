// Fixes for a pipeline of plugins, with the proof of its bottleneck.
#pragma once

#include <optional>

#include "experiment/advice/ideas.hpp"
#include "experiment/advice/machine_size.hpp"
#include "experiment/advice/trial_runner.hpp"

namespace funnel::advise {

class PipelineTrials final : public Trials {
 public:
  // The result's advice names the point, whose figures it replaces by those of the trials.
  PipelineTrials(const Config& config, const PlannedPoint& point, const Request& request,
                 Result& result, Supervisor& supervisor, Catalog& catalog);

  std::vector<Idea> ideas() override;
  std::vector<Change> other_changes() override;
  std::vector<Idea> additions(const Outcome& best, const Outcomes& all) override;
  void run(std::span<Outcome* const> outcomes, const std::string& label) override {
    runner_.run(outcomes, label);
  }
  bool run_again(Outcome& outcome) override;
  void finish(const Outcomes& outcomes, const Outcome* best) override;
  [[nodiscard]] bool was_interrupted() const override { return runner_.was_interrupted(); }

 private:
  Situation situation_of(const PointSpec& spec, const Analysis& analysis, int threads);
  void read_for(double seconds);
  [[nodiscard]] bool could_add_to(const Outcome& best, const Idea& idea, const Outcomes& all) const;
  std::string sample_remark(const Outcome& outcome);
  void add_remarks(const Outcome& outcome, Fix& fix);
  void note_proof(const Outcomes& outcomes);
  // Gives the trial with the most threads, or null.
  const Analysis* note_threads(const Outcomes& outcomes);
  void use_baseline_of_trials();

  Request request_;
  Result* result_;
  Catalog* catalog_;
  Advice* advice_;
  // As the sweep measured the baseline.
  Analysis first_;
  TrialRunner runner_;
  int threads_ = 1;
  bool threads_matter_ = true;
  int reruns_ = 0;
};

}  // namespace funnel::advise
