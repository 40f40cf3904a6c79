// The user's own script, as the target of a sweep. Each point is a start of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "core/analysis/script_point.hpp"
#include "experiment/sweep/target.hpp"
#include "planning/plan/plan.hpp"
#include "targets/job/script/script_start.hpp"

namespace funnel {

class JobTarget final : public Target {
 public:
  // Trials on one point may take this many starts, with the one that measured it.
  static constexpr int kMostStartsForAdvice = 3;

  // One for each point.
  explicit JobTarget(std::vector<ScriptPlan> plans);

  [[nodiscard]] Plan plan() const;
  // See ScriptPlan.
  void leave_behind(const std::vector<std::string>& leftovers);

  void get_ready(Result& result) override;
  std::vector<Measurement> measure(std::span<const Assignment> assignments,
                                   const Tick& tick) override;
  [[nodiscard]] bool can_interleave() const override { return false; }
  void describe(std::size_t index, PointResult& point) const override;
  [[nodiscard]] bool ends_sweep(const Error& error, bool has_measured) const override;
  void dismiss() override;

  [[nodiscard]] const ScriptPlan& plan_of(std::size_t index) const { return plans_[index]; }
  // Of its latest run.
  [[nodiscard]] const ScriptPoint& point_of(std::size_t index) const { return points_[index]; }
  // Null unless the script is still running with that point's settings.
  [[nodiscard]] ScriptStart* running(std::size_t index);
  // Stops the last, and says so first.
  ScriptStart& start(std::size_t index, const std::string& purpose);
  // Whether the latest start came as far as the loop.
  [[nodiscard]] bool has_begun() const { return start_ && start_->has_begun(); }
  [[nodiscard]] int starts_left() const { return most_starts_ - starts_; }

 private:
  ScriptStart& start(const ScriptPlan& plan, const std::string& purpose);
  ScriptPoint measure_point(std::size_t index);

  std::vector<ScriptPlan> plans_;
  std::vector<ScriptPoint> points_;
  TemporaryFolder folder_{"funnel-script-"};
  std::optional<ScriptStart> start_;
  std::size_t started_point_ = 0;
  int starts_ = 0;
  int most_starts_ = 0;
  std::optional<NoLoop> no_loop_;
};

}  // namespace funnel
