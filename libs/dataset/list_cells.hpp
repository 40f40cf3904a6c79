// Splits a row of a table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace funnel::disk {

// A quote that turns out not to enclose its cell is part of the cell's text.
struct Cells {
  std::vector<std::string> values;
  bool quote_is_open = false;     // the next line may yet close it
  bool quote_ends_early = false;  // before its cell does
};

// Tables with other delimiters are often written with no regard for quotes.
constexpr bool is_csv(char delimiter) { return delimiter == ',' || delimiter == ';'; }

// Gives at least one value.
Cells split_cells(std::string_view line, char delimiter);

}  // namespace funnel::disk
