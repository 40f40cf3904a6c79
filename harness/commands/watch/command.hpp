#pragma once

#include <optional>
#include <string>
#include <vector>

namespace funnel {

struct WatchOptions {
  std::optional<std::string> pid;
  std::vector<std::string> command;
  std::optional<std::string> duration;
  std::optional<std::string> threads;
  std::optional<std::string> output;
  std::optional<std::string> trace;
  std::optional<std::string> gpu_steps;
  bool in_place = false;
  bool allow_network = false;
  bool no_probe = false;
  bool verbose = false;
  bool json = false;
  // For funnel_bench.watch(): see watch_parent.
  bool from_python = false;
};
int watch_command(const WatchOptions& options);

}  // namespace funnel
