#include "commands/run/command.hpp"

#include "base/console.hpp"
#include "base/subprocess.hpp"
#include "commands/run/sweep.hpp"
#include "targets/pipeline/ranks/module.hpp"
#include "views/sweep/summary.hpp"

namespace funnel {

namespace {

int run_as_rank(const RunOptions& options, RankGroup& group) {
  World& world = group.world();
  int status = 0;
  try {
    status = Sweep(options, false, &group).run(summary);
  } catch (const RunEnded&) {
    status = 0;
  } catch (const Error& error) {
    // The first rank speaks for all.
    const bool is_silent = !world.leads() && error.kind() == ErrorKind::interrupted;
    status = is_silent ? 0 : report_error(error);
  } catch (const std::exception& error) {
    status = report_error(error);
  }
  world.leave(status);
  return status;
}

// Null for a plain run, which a single rank falls back on.
std::unique_ptr<Transport> transport_for(const std::optional<Launch>& launch,
                                         const RunOptions& options) {
  if (!launch || options.budget) {
    return nullptr;
  }
  try {
    return start_mpi(*launch, this_program());
  } catch (const Error&) {
    if (launch->size != 1) {
      throw;
    }
    return nullptr;
  }
}

}  // namespace

int run_command(const RunOptions& options) {
  if (!options.script.empty() || options.overrides.endpoint) {
    return Sweep(options, false, nullptr).run(summary);
  }
  if (options.budget) {
    refuse_several_ranks("--budget", "Narrow the sweep with a plain run, then measure the ranks");
  }
  const std::optional<Launch> launch = own_launch();
  if (std::unique_ptr<Transport> transport = transport_for(launch, options)) {
    RankGroup group(std::move(transport), launch->launcher);
    return run_as_rank(options, group);
  }
  return Sweep(options, false, nullptr).run(summary);
}

}  // namespace funnel
