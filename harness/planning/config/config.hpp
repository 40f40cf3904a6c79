// A config, checked as far as is possible without its plugins.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/spec/point_spec.hpp"
#include "core/spec/synthetic_spec.hpp"
#include "planning/config/setting.hpp"

namespace funnel {

struct Entry {
  std::string stage;
  std::string name;
  // The setting that names the stage: where to point when the entry as a whole is at fault.
  Setting origin;
  // Every other key.
  std::map<std::string, Setting> settings;
};

struct Axis {
  // batch_size, threads, image_size, or NAME.KEY.
  std::string key;
  std::string place;
  std::vector<Setting> values;
};

// Sets a point's time, which is then no longer extended.
void fix_time(const Setting& max_seconds, MeasureSettings& measure);

struct Config {
  std::string name;
  std::filesystem::path dir;
  // With neither, a stage that reads a dataset gets the default synthetic photos.
  std::optional<Setting> dataset_path;
  std::optional<SyntheticSpec> synthetic;
  std::vector<Entry> pipeline;
  std::vector<Axis> sweep;
  MeasureSettings measure;
  std::vector<Setting> plugin_path;
};

// file_name is for messages.
Config parse_config(const std::string& content, const std::string& file_name,
                    const std::filesystem::path& dir);
Config load_config(const std::filesystem::path& file);

}  // namespace funnel
