// Runs everything that touches a plugin in a child process, and replaces the child when it fails.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "core/spec/measurement.hpp"
#include "planning/plan/inspector.hpp"
#include "targets/pipeline/plugin_check/trial.hpp"
#include "targets/pipeline/process/child.hpp"

namespace funnel {

// Ctrl-C, or a failure after which no point could be measured. What was finished is kept.
bool stops_early(const Error& error);

// One at a time: it reaps every orphan that comes to this process.
class Supervisor : public Inspector {
 public:
  // The other requests carry their own timeouts.
  explicit Supervisor(double load_timeout_seconds = MeasureSettings{}.timeout_seconds)
      : load_timeout_seconds_(load_timeout_seconds) {}

  Descriptor describe(const std::string& library) override;
  StageSpec describe_input(const StageSpec& spec, const Environment& environment) override;
  StageSpec configure(const StageSpec& spec, const Environment& environment) override;
  std::vector<Measurement> measure(std::span<const PointSpec> points, const Tick& tick);
  Observations try_out(const Trial& trial, const Tick& tick);
  // Opens a configured stage with one instance, which runs its self-check, and closes it again.
  Facts set_up(const StageSpec& spec, const Environment& environment);
  // The shared objects that the child holds, in the order of loading.
  std::vector<std::string> loaded_files();

  // Call it before the first request.
  void attend(RankHooks hooks) { hooks_ = std::move(hooks); }
  // Ends the child, and with it every library that it loaded.
  void dismiss() { child_.reset(); }
  // The failure that ended the run, if one did. Nothing is measured after it.
  [[nodiscard]] const std::optional<Error>& ending() const { return ending_; }

 private:
  template <typename Decode>
  auto ask(const Message& request, double timeout_seconds, const Tick& tick, Decode decode);

  double load_timeout_seconds_;
  RankHooks hooks_;
  std::optional<Child> child_;
  std::optional<Error> ending_;
};

}  // namespace funnel
