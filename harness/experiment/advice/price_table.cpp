#include "experiment/advice/price_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "dataset/list_cells.hpp"

namespace funnel::advise {

namespace {

struct PriceColumn {
  const char* title;
  std::string PriceRow::* cell;
  // As heading_key() gives them, with a space on either side.
  std::string_view headings;
};

constexpr std::size_t kNeededColumns = 6;
constexpr std::array<PriceColumn, 8> kPriceColumns{
    {{"name", &PriceRow::name, " instancetype name instance instancename machine machinetype "},
     {"vCPUs", &PriceRow::vcpus, " vcpus vcpu cpus cpu "},
     {"memory", &PriceRow::memory, " memorygib memorygb memory ram "},
     {"GPU", &PriceRow::gpu, " acceleratorname accelerator gpu gpuname gputype gpumodel "},
     {"count", &PriceRow::count, " acceleratorcount count gpucount gpus "},
     {"price", &PriceRow::price, " price priceperhour "},
     {"region", &PriceRow::region, " region "},
     {"zone", &PriceRow::zone, " availabilityzone zone "}}};

// "Price (USD/hour)" is "price", and "GPU count" is "gpucount". Other units stay, and do not match.
std::string heading_key(std::string heading) {
  std::ranges::replace_if(heading, [](unsigned char one) { return std::isalpha(one) == 0; }, ' ');
  constexpr std::string_view kUnits = " gib gb in usd per hour hourly hr h ";
  std::string key;
  for (const std::string& word : split(lower_case(heading), ' ')) {
    key += kUnits.find(' ' + word + ' ') == std::string_view::npos ? word : "";
  }
  return key;
}

struct PriceLayout {
  char delimiter = ',';
  // For each cell of a row; null for one that is of no use.
  std::vector<const PriceColumn*> columns;
  // The index of the first line after the headings.
  std::size_t first_row = 0;

  [[nodiscard]] std::vector<std::string> missing() const {
    std::vector<std::string> titles;
    for (const PriceColumn& column : std::span(kPriceColumns).first(kNeededColumns)) {
      if (std::ranges::count(columns, &column) == 0) {
        titles.emplace_back(column.title);
      }
    }
    return titles;
  }
};

std::vector<const PriceColumn*> columns_headed(const std::vector<std::string>& cells) {
  std::vector<const PriceColumn*> columns;
  for (const std::string& cell : cells) {
    const std::string key = ' ' + heading_key(cell) + ' ';
    const auto* const found = std::ranges::find_if(kPriceColumns, [&key](const PriceColumn& one) {
      return one.headings.find(key) != std::string_view::npos;
    });
    columns.push_back(found == kPriceColumns.end() ? nullptr : found);
  }
  return columns;
}

bool is_row_of_six(const std::vector<std::string>& cells) {
  const auto is_figure = [&cells](std::size_t index) {
    return !cells[index].empty() && std::isdigit(static_cast<unsigned char>(cells[index][0])) != 0;
  };
  return cells.size() == kNeededColumns && is_figure(1) && is_figure(2) && !is_figure(0);
}

PriceLayout price_layout(std::span<const std::string> lines, const std::string& file) {
  constexpr std::size_t kMostTitleLines = 50;
  PriceLayout nearest;
  for (std::size_t index = 0; index < std::min(lines.size(), kMostTitleLines); ++index) {
    for (const char delimiter : {',', ';', '\t', '|'}) {
      const std::vector<std::string> cells = disk::split_cells(lines[index], delimiter).values;
      PriceLayout layout{delimiter, columns_headed(cells), index + 1};
      // Headings that were not understood may be in another order.
      if (index == 0 && is_row_of_six(cells)) {
        layout.first_row = 0;
        std::ranges::transform(std::span(kPriceColumns).first(kNeededColumns),
                               layout.columns.begin(), [](const PriceColumn& one) { return &one; });
      }
      if (layout.missing().empty()) {
        return layout;
      }
      if (layout.missing().size() < nearest.missing().size()) {
        nearest = layout;
      }
    }
  }
  reject(fmt::format(
      "{}: no column is headed {}. A price list has SkyPilot's columns, or name, vCPUs, memory, "
      "GPU, count and price.",
      file, listed(nearest.missing(), "or")));
}

void require_single_columns(const PriceLayout& layout, const std::string& file) {
  for (const PriceColumn& column : kPriceColumns) {
    if (std::ranges::count(layout.columns, &column) > 1) {
      reject(fmt::format("{}:{}: two columns could be the {}. Rename or delete one.", file,
                         layout.first_row, column.title));
    }
  }
}

// Moves `index` to the row's last line, since a quoted cell may hold line breaks.
std::vector<std::string> cells_from(std::span<const std::string> lines, std::size_t& index,
                                    char delimiter, const std::string& file) {
  constexpr std::size_t kMostLines = 100;
  const std::size_t first = index;
  std::string text = lines[index];
  disk::Cells cells = disk::split_cells(text, delimiter);
  while (cells.quote_is_open) {
    if (++index == std::min(lines.size(), first + kMostLines)) {
      reject(fmt::format("{}:{}: a quote is never closed.", file, first + 1));
    }
    cells = disk::split_cells(text.append(" ").append(lines[index]), delimiter);
  }
  return cells.values;
}

}  // namespace

std::vector<PriceRow> price_rows(std::string_view content, const std::string& file) {
  std::string text = replaced(to_utf8(content), "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  if (text.find('\0') != std::string::npos) {
    reject(file + " is not plain text. Save it as CSV, in UTF-8.");
  }
  const std::vector<std::string> lines = split(text, '\n');
  const PriceLayout layout = price_layout(lines, file);
  require_single_columns(layout, file);
  std::vector<PriceRow> rows;
  for (std::size_t index = layout.first_row; index < lines.size(); ++index) {
    if (lines[index].starts_with('#')) {
      continue;
    }
    PriceRow row{.line = index + 1};
    const std::vector<std::string> cells = cells_from(lines, index, layout.delimiter, file);
    for (std::size_t place = 0; place < cells.size(); ++place) {
      if (place >= layout.columns.size() && !cells[place].empty()) {
        reject(
            fmt::format("{}:{}: the row has more cells than there are columns. Put quotes "
                        "around a cell that has a \"{}\".",
                        file, row.line, layout.delimiter));
      }
      if (place < layout.columns.size() && layout.columns[place] != nullptr) {
        row.*layout.columns[place]->cell = cells[place];
      }
    }
    // Lists that were joined have their headings again.
    if (!row.price.empty() && heading_key(row.price) == "price" &&
        columns_headed(cells) != layout.columns) {
      reject(fmt::format("{}:{}: the columns change here. Give all rows the same ones.", file,
                         row.line));
    }
    // Those headings have no digit, and nor has a row of units.
    if (!row.price.empty() &&
        (row.vcpus + row.memory + row.count + row.price).find_first_of("0123456789") !=
            std::string::npos) {
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

}  // namespace funnel::advise
