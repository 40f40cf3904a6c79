// Chooses a table's columns of paths and of labels.
#pragma once

#include <compare>
#include <cstddef>
#include <vector>

#include "dataset/list_layout.hpp"
#include "dataset/list_rows.hpp"

namespace funnel::disk {

// Counts of the first rows.
struct Fit {
  std::size_t files = 0;   // that exist
  std::size_t images = 0;  // by their names
  auto operator<=>(const Fit&) const = default;
};

// A layout that takes one column for the paths.
struct TriedColumn {
  ListLayout layout;
  Fit fit;
  bool has_line_breaks = false;  // in a row that names a file
};

// The columns are those of one delimiter, from the left, and one of them must find a file.
ListLayout choose_columns(const std::vector<TriedColumn>& columns,
                          const std::vector<ListLine>& lines);

}  // namespace funnel::disk
