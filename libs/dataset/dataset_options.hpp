// The parameters of disk_read that say which files make up a dataset.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "dataset/file_names.hpp"
#include "dataset/glob.hpp"

namespace funnel::disk {

// Each is empty unless the user gave it.
struct DatasetOptions {
  std::string root;
  std::string extension;
  std::string path_column;
  std::string label_column;
  Glob include;

  static constexpr std::array kKeys{"root", "extension", "path_column", "label_column", "include"};

  // From a function that gives the value of each key.
  template <typename ValueOf>
  static DatasetOptions from(const ValueOf& value_of) {
    const std::string extension = value_of("extension");
    return {
        value_of("root"),
        extension.empty() || extension.find('.') != std::string::npos ? extension : '.' + extension,
        value_of("path_column"), value_of("label_column"), Glob(value_of("include"))};
  }

  [[nodiscard]] bool is_item(std::string_view name) const {
    return include.is_set() ? include.matches(name) : has_image_extension(name);
  }
  // For names that need no extension to be items: a list's rows and an LMDB's keys.
  [[nodiscard]] bool leaves_out(std::string_view name) const {
    return include.is_set() && !include.matches(name);
  }
  [[nodiscard]] std::string no_match_text(const std::string& dataset) const {
    return "nothing in " + dataset + " matches \"include\", which is " + include.text();
  }
  bool operator==(const DatasetOptions&) const = default;
};

}  // namespace funnel::disk
