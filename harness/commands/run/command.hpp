#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planning/config/defaults.hpp"

namespace funnel {

struct RunOptions {
  // A config, or a dataset.
  std::optional<std::string> target;
  Overrides overrides;
  std::optional<std::string> label;
  std::optional<std::string> price;
  std::optional<std::string> repeat;
  std::optional<std::string> budget;
  // For advise.
  std::optional<std::string> sustained;
  std::optional<std::string> gpus_per_host;
  std::optional<std::string> hosts;
  std::optional<std::string> machines;
  std::optional<std::string> gpu;
  std::optional<std::string> output;
  bool resume = false;
  bool size_anyway = false;
  bool json = false;
  std::vector<std::string> command;
  // The command after --. It is the pipeline, or with an endpoint it starts the server.
  std::vector<std::string> script;
  std::optional<std::string> loop;
  std::optional<std::string> loop_timeout;
  std::optional<std::string> start_timeout;
  bool in_place = false;
  bool allow_network = false;

  [[nodiscard]] bool measures_script() const { return !script.empty() && !overrides.endpoint; }
};
int run_command(const RunOptions& options);

struct InitOptions {
  std::optional<std::string> dataset;
  std::optional<std::string> output;
  bool force = false;
  bool json = false;
};
int init_command(const InitOptions& options);

}  // namespace funnel
