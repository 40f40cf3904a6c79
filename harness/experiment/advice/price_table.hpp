// The rows of a price list as text, whatever its headings, their order and its delimiter.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace funnel::advise {

struct PriceRow {
  // From one.
  std::size_t line = 0;
  std::string name;
  std::string vcpus;
  std::string memory;
  std::string gpu;
  std::string count;
  std::string price;
  std::string region;
  std::string zone;
};

// Those that have a price. Rejects a table that lacks a column.
std::vector<PriceRow> price_rows(std::string_view content, const std::string& file);

}  // namespace funnel::advise
