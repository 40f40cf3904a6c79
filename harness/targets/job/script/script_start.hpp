// One start of the user's script, whose loop carries out orders until it is stopped.
#pragma once

#include <filesystem>
#include <limits>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "system/machine/load_meter.hpp"
#include "targets/job/profile/profiler.hpp"
#include "targets/job/script/control_folder.hpp"
#include "targets/job/script/script_process.hpp"

namespace funnel {

// The script never reached a loop, so other settings would fare no better.
class NoLoop : public Error {
 public:
  explicit NoLoop(const std::string& message) : Error(ErrorKind::failed, message) {}
};

// Whenever a call throws, the script has been stopped, and none of its processes is left.
class ScriptStart {
 public:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  // The folder is yet to be made. The script may write there, and beside it.
  ScriptStart(ScriptPlan plan, const std::filesystem::path& folder);

  // Only as the first order. It times the loop, and then records a few steps. It leaves the script
  // running, unless that has ended by itself.
  ScriptRun measure();
  // Each rank's reply. None if the script has come to its end meanwhile, or was stopped because
  // wall_seconds() passed the deadline.
  std::vector<Json> ask(const Json& order, double deadline = kNever);
  // Between two steps. Throws Unprotected.
  void stop();

  [[nodiscard]] bool is_running() const { return !is_stopped_; }
  [[nodiscard]] bool has_begun() const { return control_.has_begun(); }
  // By wall_seconds(): when it was started, and when its loop took the first batch.
  [[nodiscard]] double started() const { return started_; }
  [[nodiscard]] std::optional<double> loop_began() const { return loop_began_; }

 private:
  // False if the script has ended first.
  bool await_replies(double deadline);
  std::map<int, RecordedSteps> record_steps();
  void wait_a_moment();
  [[noreturn]] void give_up();
  void throw_if_it_failed();

  ScriptPlan plan_;
  ControlFolder control_;
  Profiler profiler_;
  LoadMeter meter_;
  ScriptProcess process_;
  // While it is being measured.
  std::optional<ScriptRun> run_;
  double started_ = wall_seconds();
  std::optional<double> loop_began_;
  std::optional<int> status_;
  bool is_stopped_ = false;
};

}  // namespace funnel
