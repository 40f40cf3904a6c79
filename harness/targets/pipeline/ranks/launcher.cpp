#include "targets/pipeline/ranks/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "base/error.hpp"

namespace funnel {

namespace {

std::optional<int> number_in(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  if (found == variables.end()) {
    return std::nullopt;
  }
  const std::string& text = found->second;
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && number >= 0 ? std::optional(number) : std::nullopt;
}

}  // namespace

Variables own_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::optional<Launch> launch_in(const Variables& variables, bool has_terminal) {
  const auto number = [&variables](const char* name) { return number_in(variables, name); };
  if (const auto choice = variables.find("FUNNEL_MPI");
      choice != variables.end() && choice->second == "off") {
    return std::nullopt;
  }
  // Inside a Slurm job, these launchers' ranks have the variables of their daemons' step too.
  if (const std::optional<int> size = number("OMPI_COMM_WORLD_SIZE")) {
    return Launch{"Open MPI", number("OMPI_COMM_WORLD_RANK").value_or(0), *size};
  }
  const std::optional<int> tasks = number("SLURM_STEP_NUM_TASKS");
  // srun --pty gives one task a shell, whatever their number. Steps that the shell starts inherit
  // the variable, but not the terminal.
  if (has_terminal && variables.contains("SLURM_PTY_PORT") &&
      number("PMI_SIZE").value_or(0) <= tasks.value_or(0)) {
    return std::nullopt;
  }
  if (const std::optional<int> size = number("PMI_SIZE"); size.value_or(0) > 1 && size != tasks) {
    return Launch{"PMI", number("PMI_RANK").value_or(0), *size};
  }
  if (tasks) {
    return *tasks > 1 ? std::optional(Launch{"Slurm", number("SLURM_PROCID").value_or(0), *tasks})
                      : std::nullopt;
  }
  if (const std::optional<int> rank = number("PMIX_RANK")) {
    return Launch{"PMI", *rank, 0};
  }
  return std::nullopt;
}

std::optional<Launch> own_launch() { return launch_in(own_variables(), isatty(STDIN_FILENO) != 0); }

void refuse_several_ranks(const std::string& what, const std::string& remedy) {
  if (const std::optional<Launch> launch = own_launch(); launch && launch->size != 1) {
    reject(what + " does not work with several ranks. " + remedy + ".");
  }
}

Variables without_launchers(Variables variables) {
  constexpr std::array kPrefixes{"OMPI_",  "OPAL_",   "ORTE_", "PRTE_",  "PMI_",     "PMIX_",
                                 "SLURM_", "SLURMD_", "SRUN_", "HYDRA_", "MPI_LOCAL"};
  std::erase_if(variables, [&](const auto& variable) {
    return std::ranges::any_of(
        kPrefixes, [&](const char* prefix) { return variable.first.starts_with(prefix); });
  });
  return variables;
}

}  // namespace funnel
