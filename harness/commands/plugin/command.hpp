#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planning/config/defaults.hpp"

namespace funnel {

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

}  // namespace funnel
