// What mpirun and srun tell a process, through its environment.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace funnel {

using Variables = std::map<std::string, std::string>;

Variables own_variables();

struct Launch {
  // "Open MPI", "Slurm" or "PMI".
  std::string launcher;
  int rank = 0;
  // Zero where the launcher does not say.
  int size = 0;
};

// Nullopt for a plain run, which includes a Slurm step of one task and a batch script's own
// commands.
std::optional<Launch> launch_in(const Variables& variables, bool has_terminal);
std::optional<Launch> own_launch();

// Rejects what only a plain run can do, if this is one of several ranks.
void refuse_several_ranks(const std::string& what, const std::string& remedy);

// A plugin that finds the launcher's variables would take itself for a rank.
Variables without_launchers(Variables variables);

}  // namespace funnel
