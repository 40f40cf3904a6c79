// Fixes for the user's own job, tried within the start that measured it.
//
// Each is first rehearsed: the loop is held, and the changed loader runs against a stand-in for the
// step. Those that matter then take turns with the loader as it is, in the real loop. A fix for
// the model is tried only there.
#pragma once

#include <map>
#include <optional>

#include "base/json.hpp"
#include "base/progress.hpp"
#include "experiment/advice/sizing.hpp"
#include "experiment/advice/trials.hpp"
#include "experiment/sweep/job_target.hpp"

namespace funnel::advise {

class JobTrials final : public Trials {
 public:
  // The result's advice names the point.
  JobTrials(JobTarget& target, const Layout& layout, Result& result);

  std::vector<Idea> ideas() override;
  std::vector<Idea> additions(const Outcome& best, const Outcomes& all) override;
  void run(std::span<Outcome* const> outcomes, const std::string& label) override;
  bool run_again(Outcome& outcome) override;
  void finish(const Outcomes& outcomes, const Outcome* best) override;
  [[nodiscard]] bool was_interrupted() const override { return was_interrupted_; }

 private:
  // Of a fix, by its settings.
  struct Traits {
    bool needs_step = false;
    bool can_feed_loop = true;
    bool changes_model = false;
    bool compiles = false;
  };

  [[nodiscard]] Traits traits_of(const Outcome& outcome) const;
  [[nodiscard]] bool may_add(const Outcome& one, const Outcome& best) const;
  [[nodiscard]] bool has_time(double seconds) const;
  // Starts the script again if it has ended. Null if that cannot be done.
  ScriptStart* running_script();
  // By wall_seconds(): when an order that is given now is given up.
  [[nodiscard]] double deadline_for(const Outcome* outcome) const;
  // Empty if the script has ended or failed. What went wrong under its change goes to the outcome.
  std::vector<Json> ask(Json order, Outcome* outcome);
  // The baseline's, if the outcome is null.
  std::optional<Round> take_turn(const char* kind, Outcome* outcome);
  // That time is not taken from the trials' own.
  void charge_to_compiling(double seconds);
  // Also tells the user of it.
  void note_compiling(Outcome& outcome, double seconds);
  bool take_pair(const char* kind, Outcome& outcome);
  [[nodiscard]] std::string next_stage(const Outcome& outcome, double speedup) const;
  void judge(Outcome& outcome, bool is_rehearsal) const;

  JobTarget* target_;
  Layout layout_;
  Result* result_;
  std::size_t index_;
  const ScriptPlan* plan_;
  const ScriptPoint* point_;
  const Analysis* analysis_;
  Json facts_;
  Progress progress_;
  std::vector<Idea> ideas_;
  std::map<std::map<std::string, std::string>, Traits> traits_;
  // By wall_seconds().
  std::optional<double> deadline_;
  // What all compiling may still take, and the longest that each outcome's has taken.
  double compile_seconds_left_;
  std::map<const Outcome*, double> compile_seconds_;
  // As they were lately.
  double turn_seconds_ = 0;
  double start_seconds_ = 0;
  bool was_interrupted_ = false;
  bool has_failed_ = false;
};

}  // namespace funnel::advise
