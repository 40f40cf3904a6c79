#include "planning/plan/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "base/files.hpp"
#include "base/text.hpp"

namespace funnel {

namespace fs = std::filesystem;

namespace {

template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) {
    keys.push_back(entry.first);
  }
  return keys;
}

}  // namespace

fs::path built_in_plugin_folder(const fs::path& program) {
  return program.parent_path().parent_path() / "lib" / "funnel";
}

std::vector<fs::path> plugin_folders(const std::vector<Setting>& given, const fs::path& config_dir,
                                     const fs::path& program) {
  std::vector<fs::path> folders;
  for (const Setting& setting : given) {
    const fs::path folder = existing_path(setting, config_dir);
    if (!fs::is_directory(folder)) {
      setting.reject(folder.string() + " is not a folder. Give the folder that holds the plugin.");
    }
    folders.push_back(folder);
  }
  const char* variable = std::getenv("FUNNEL_PLUGIN_PATH");
  for (const std::string& folder : split(variable == nullptr ? "" : variable, ':')) {
    // Unlike in PATH, an empty element is not the working directory.
    if (!folder.empty()) {
      folders.push_back(absolute_from(fs::current_path(), folder));
    }
  }
  folders.push_back(built_in_plugin_folder(program));
  folders.push_back(program.parent_path());
  return folders;
}

std::optional<std::string> Backend::problem() const {
  return load_error ? load_error->what() : descriptor->unavailable;
}

Catalog::Catalog(const std::vector<fs::path>& folders, Inspector& inspector)
    : inspector_(&inspector) {
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored)) {
      const std::vector<std::string> parts = split(file.path().filename().string(), '.');
      if (parts.size() == 3 && is_identifier(parts[0]) && is_identifier(parts[1]) &&
          parts[2] == "so") {
        stages_[parts[0]].try_emplace(parts[1], Backend{parts[1], file.path().string()});
      }
    }
  }
}

std::vector<std::string> Catalog::stages() const { return keys_of(stages_); }

std::vector<std::string> Catalog::backend_names(const std::string& stage) const {
  const auto found = stages_.find(stage);
  if (found == stages_.end()) {
    reject(fmt::format("unknown stage \"{}\".{}", stage,
                       stages_.empty()
                           ? " No plugins were found: they belong in ../lib/funnel from "
                             "the program, or in a --plugin-path."
                           : suggest(stage, stages())));
  }
  return keys_of(found->second);
}

const Backend& Catalog::backend(const std::string& stage, const std::string& name) {
  const std::vector<std::string> names = backend_names(stage);
  if (std::ranges::count(names, name) == 0) {
    reject(fmt::format("{} has no back end \"{}\".{}", stage, name, suggest(name, names)));
  }
  Backend& found = stages_[stage][name];
  if (!found.descriptor && !found.load_error) {
    try {
      found.descriptor = inspector_->describe(found.library);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) {
        throw;
      }
      found.load_error.emplace(ErrorKind::bad_input, error.kind() == ErrorKind::crashed
                                                         ? fmt::format("cannot load {}: it {}",
                                                                       found.library, error.what())
                                                         : error.what());
    }
  }
  return found;
}

std::vector<const Backend*> Catalog::backends(const std::string& stage) {
  std::vector<const Backend*> all;
  for (const std::string& name : backend_names(stage)) {
    all.push_back(&backend(stage, name));
  }
  std::ranges::stable_sort(all, {}, [](const Backend* one) {
    return std::tuple(one->problem().has_value(), !one->descriptor,
                      one->descriptor ? -one->descriptor->priority : 0);
  });
  return all;
}

}  // namespace funnel
