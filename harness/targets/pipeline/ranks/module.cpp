#include "targets/pipeline/ranks/module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <future>

#include "base/console.hpp"
#include "base/error.hpp"

namespace funnel {

namespace {

std::string who_am_i(const Launch& launch) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("rank {} on {}", launch.rank, host.data());
}

// MPI waits for ever for a rank that never starts.
Transport* start_or_give_up(TransportEntry entry, const Launch& launch) {
  constexpr std::chrono::minutes kLongestStart{5};
  std::promise<void> started;
  const auto watchdog = std::async(std::launch::async, [&, done = started.get_future()] {
    if (done.wait_for(kLongestStart) == std::future_status::timeout) {
      tell(
          fmt::format("funnel: {}: not all ranks started within {} minutes. If this is the "
                      "only one, set FUNNEL_MPI=off.\n",
                      who_am_i(launch), kLongestStart.count()));
      std::_Exit(1);
    }
  });
  Transport* transport = entry();
  started.set_value();
  watchdog.wait();
  return transport;
}

}  // namespace

std::unique_ptr<Transport> start_mpi(const Launch& launch, const std::filesystem::path& program) {
  const auto refuse = [&launch](const std::string& cause, const char* remedy) {
    return Error(
        ErrorKind::unavailable,
        fmt::format("{}: {} started this as one of {} ranks, but {}. Nothing was measured. "
                    "{}, or set FUNNEL_MPI=off and give each copy its own -o.",
                    who_am_i(launch), launch.launcher,
                    launch.size > 0 ? std::to_string(launch.size) : "several", cause, remedy));
  };
  const std::filesystem::path module =
      (program.parent_path() / "../lib/funnel/mpi/funnel-mpi.so").lexically_normal();
  if (std::error_code ignored; !std::filesystem::exists(module, ignored)) {
    throw refuse("this Funnel has no MPI module (" + module.string() + ")",
                 "Install libopenmpi-dev and build Funnel again");
  }
  // Open MPI's own components look for its symbols.
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
  void* entry = library == nullptr ? nullptr : dlsym(library, kTransportEntry);
  if (entry == nullptr) {
    throw refuse(fmt::format("the MPI module does not load ({})", dlerror()),
                 "Build Funnel with the launcher's own MPI");
  }
  // Without any of these, MPI may end the process with a message that does not name the cause.
  if (const Variables variables = own_variables();
      launch.launcher == std::string_view("Slurm") && launch.rank == 0 &&
      !variables.contains("PMIX_RANK") && !variables.contains("PMI_FD")) {
    tell("funnel: srun offers no PMI here. If MPI fails to start, use srun --mpi=pmix.\n");
  }
  std::unique_ptr<Transport> transport(
      start_or_give_up(reinterpret_cast<TransportEntry>(entry), launch));
  if (launch.size > 0 && transport->size() != launch.size) {
    const int size = transport->size();
    transport->finish();
    throw refuse(fmt::format("MPI sees {}", size),
                 "Use srun --mpi=pmix, or the mpirun of the MPI that Funnel was built with");
  }
  return transport;
}

}  // namespace funnel
