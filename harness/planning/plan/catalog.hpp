// The plugins that can be found, and what they declare.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "planning/config/setting.hpp"
#include "planning/plan/inspector.hpp"

namespace funnel {

std::filesystem::path built_in_plugin_folder(const std::filesystem::path& program);

// In order: the folders given, those in FUNNEL_PLUGIN_PATH, and the program's own.
std::vector<std::filesystem::path> plugin_folders(const std::vector<Setting>& given,
                                                  const std::filesystem::path& config_dir,
                                                  const std::filesystem::path& program);

struct Backend {
  std::string name;
  std::string library;
  // One of the two is set.
  std::optional<Descriptor> descriptor;
  std::optional<Error> load_error;

  // Why it cannot be used, or nothing.
  [[nodiscard]] std::optional<std::string> problem() const;
};

// Loads a plugin only when asked about it.
class Catalog {
 public:
  // Of two files with one name, the earlier folder's is used.
  Catalog(const std::vector<std::filesystem::path>& folders, Inspector& inspector);

  [[nodiscard]] std::vector<std::string> stages() const;
  // Rejects an unknown stage.
  [[nodiscard]] std::vector<std::string> backend_names(const std::string& stage) const;
  // Rejects an unknown stage or back end.
  const Backend& backend(const std::string& stage, const std::string& name);
  // In the order in which "auto" prefers them: the usable ones first, by priority.
  std::vector<const Backend*> backends(const std::string& stage);

 private:
  Inspector* inspector_;
  std::map<std::string, std::map<std::string, Backend>> stages_;
};

}  // namespace funnel
