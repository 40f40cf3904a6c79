// The commands. Each returns the exit status, or throws an Error.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "config/defaults.hpp"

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
  std::optional<std::string> output;
  bool resume = false;
  bool json = false;
  std::vector<std::string> command;
};
int run_command(const RunOptions& options);
int advise_command(const RunOptions& options);

struct CompareOptions {
  std::vector<std::string> files;
  std::vector<std::string> prices;
  std::optional<std::string> fail_if_slower;
  bool json = false;
};
int compare_command(const CompareOptions& options);

struct ReportOptions {
  std::vector<std::string> files;
  std::optional<std::string> output;
  std::vector<std::string> prices;
  bool json = false;
};
int report_command(const ReportOptions& options);

struct DoctorOptions {
  std::optional<std::string> data;
  std::optional<std::string> require;
  std::vector<std::string> plugin_path;
  bool json = false;
};
int doctor_command(const DoctorOptions& options);

struct WatchOptions {
  std::optional<std::string> pid;
  std::vector<std::string> command;
  std::optional<std::string> duration;
  std::optional<std::string> threads;
  std::optional<std::string> output;
  bool json = false;
};
int watch_command(const WatchOptions& options);

struct PrepareOptions {
  std::string source;
  std::string destination;
  std::optional<std::string> size;
  std::optional<std::string> format;
  std::optional<std::string> limit;
  std::optional<std::string> quality;
  std::optional<std::string> shard_size;
  std::optional<std::string> threads;
  std::optional<std::string> masks;
  std::vector<std::string> set;
  bool no_default_masks = false;
  bool baseline = false;
  bool json = false;
};
// Replaces this process with funnel-prepare.
int prepare_command(const PrepareOptions& options);

struct InitOptions {
  std::optional<std::string> dataset;
  std::optional<std::string> output;
  bool force = false;
  bool json = false;
};
int init_command(const InitOptions& options);

struct StagesOptions {
  std::optional<std::string> name;
  std::vector<std::string> plugin_path;
  bool json = false;
};
int stages_command(const StagesOptions& options);

struct PluginNewOptions {
  std::string name;
  std::optional<std::string> dir;
  bool cuda = false;
  bool json = false;
};
int plugin_new_command(const PluginNewOptions& options);

struct PluginCheckOptions {
  std::string file;
  Overrides overrides;
  std::optional<std::string> timeout;
  bool json = false;
};
int plugin_check_command(const PluginCheckOptions& options);

// Parses the command line, and runs the command that it names.
int run_command_line(int argc, char** argv);

// The "--" of funnel watch, after which all is the command's; or else the arguments' end.
char** start_of_watched_command(int argc, char** argv);

// Says what went wrong, and gives the exit status for it.
int complain_of(const std::exception& error);

// To standard output; throws if that fails.
void print(const std::string& text);

}  // namespace funnel
