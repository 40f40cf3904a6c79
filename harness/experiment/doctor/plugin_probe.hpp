// Asks plugins, in the child process, about the libraries behind them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "planning/plan/catalog.hpp"
#include "system/machine/machine.hpp"
#include "targets/pipeline/process/supervisor.hpp"

namespace funnel::doctor {

struct Probed {
  bool installed = false;
  // Why the plugin cannot run here.
  std::optional<std::string> unavailable;
  // Why setting it up, which includes its self-check, failed.
  std::optional<std::string> failure;
  // The library's real file, if it was loaded.
  std::string path;
  Facts facts;

  // Empty if the plugin did not report it.
  [[nodiscard]] std::string fact(const std::string& key) const;
  // "9.19.0", of the library "cuDNN 9.19.0 with cuBLASLt 13.1.0".
  [[nodiscard]] std::string version() const;
};

class PluginProbe {
 public:
  PluginProbe(const std::vector<std::filesystem::path>& plugin_folders, const Machine& machine);

  // library is how the name of the library's file starts.
  Probed ask(const std::string& stage, const std::string& backend, const std::string& library);

 private:
  Facts set_up(const std::string& stage, const std::string& backend);

  Supervisor supervisor_;
  Catalog catalog_;
  Environment environment_;
};

}  // namespace funnel::doctor
