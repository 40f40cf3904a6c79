#pragma once

#include <optional>
#include <string>
#include <vector>

namespace funnel {

struct BoostOptions {
  std::vector<std::string> command;
  std::optional<std::string> output;
  // For funnel_bench.boost(), which counts in this file: see answer_python.
  std::string tally;
  bool scaled = false;
  bool check = false;
};
int boost_command(const BoostOptions& options);

}  // namespace funnel
