#include "targets/pipeline/process/supervisor.hpp"

#include "base/subprocess.hpp"
#include "remote/run_state.hpp"
#include "targets/pipeline/process/protocol.hpp"

namespace funnel {

namespace {

void do_nothing(const std::string& /*activity*/) {}

}  // namespace

bool stops_early(const Error& error) {
  return error.kind() == ErrorKind::interrupted || remote::ends_run(error);
}

template <typename Decode>
auto Supervisor::ask(const Message& request, double timeout_seconds, const Tick& tick,
                     Decode decode) {
  if (!child_) {
    child_.emplace(this_program(), hooks_);
  }
  try {
    return decode(child_->ask(request, timeout_seconds, tick));
  } catch (...) {
    // Even a failure that it reported may have left a library or a device in a bad state.
    dismiss();
    throw;
  }
}

Descriptor Supervisor::describe(const std::string& library) {
  return ask(describe_request(library), load_timeout_seconds_, do_nothing, describe_reply);
}

StageSpec Supervisor::describe_input(const StageSpec& spec, const Environment& environment) {
  return ask(describe_input_request(spec, environment), environment.measure.timeout_seconds,
             do_nothing, stage_reply);
}

StageSpec Supervisor::configure(const StageSpec& spec, const Environment& environment) {
  return ask(configure_request(spec, environment), environment.measure.timeout_seconds, do_nothing,
             stage_reply);
}

std::vector<Measurement> Supervisor::measure(std::span<const PointSpec> points, const Tick& tick) {
  if (ending_) {
    throw Error(*ending_);
  }
  try {
    return ask(measure_request(points), points.front().environment.measure.timeout_seconds, tick,
               measure_reply);
  } catch (const Error& error) {
    if (remote::ends_run(error)) {
      ending_ = error;
    }
    throw;
  }
}

Observations Supervisor::try_out(const Trial& trial, const Tick& tick) {
  return ask(trial_request(trial), trial.point.environment.measure.timeout_seconds, tick,
             trial_reply);
}

Facts Supervisor::set_up(const StageSpec& spec, const Environment& environment) {
  return ask(set_up_request(spec, environment), environment.measure.timeout_seconds, do_nothing,
             set_up_reply);
}

std::vector<std::string> Supervisor::loaded_files() {
  return ask(loaded_files_request(), load_timeout_seconds_, do_nothing, loaded_files_reply);
}

}  // namespace funnel
