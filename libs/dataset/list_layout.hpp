// How the lines of a list file are laid out, and the files that they name.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/dataset_options.hpp"

namespace funnel::disk {

struct ListRow {
  std::string path;  // as written, and with the layout's extension
  std::string label;
  std::size_t columns = 1;
  // As in Cells.
  bool quote_is_open = false;
  bool quote_ends_early = false;
};

struct ListedFile {
  std::string name;                   // absolute, or relative to the layout's root
  std::optional<struct stat> status;  // if it is a regular file
};

struct ListLayout {
  std::string root;    // ends with a slash
  char delimiter = 0;  // none for "path" and "path label", where the path may hold anything
  std::size_t path_column = 0;
  std::string extension;  // to add to each path
  std::optional<std::size_t> label_column;
  std::uint64_t first_line = 0;  // after any title and header
  std::string choice_of_column;  // a sentence, if another column names images too

  [[nodiscard]] ListRow row(std::string_view line) const;
  [[nodiscard]] ListedFile find(std::string path) const;
};

// A sentence to add to the news that a file is not there, or nothing.
std::string accents_hint(std::string_view missing);

// Of the layouts that the options allow, the one under which most of the first lines name a file.
// Throws BadInput if none names one.
ListLayout detect_layout(const std::string& list, const DatasetOptions& options);

}  // namespace funnel::disk
