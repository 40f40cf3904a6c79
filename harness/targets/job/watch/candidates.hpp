// The processes that a user is likely to want to watch.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace funnel::watch {

struct Candidate {
  int pid = 0;
  // Without what may be a secret.
  std::string command;
  // With its children.
  double cores = 0;
  double resident_bytes = 0;
  // "PyTorch", "notebook kernel", "on a GPU", "busy".
  std::vector<std::string> reasons;
};

// The busiest first. A worker is left out if its parent is there. It takes a third of a second.
std::vector<Candidate> likely_processes(const std::filesystem::path& root);

}  // namespace funnel::watch
