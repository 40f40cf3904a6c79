#include "dataset/list_columns.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "dataset/list_cells.hpp"
#include "dataset/list_headings.hpp"

namespace funnel::disk {

namespace {

bool is_known_heading(const std::string& heading) {
  return kind_of_heading(heading) != Heading::unknown || label_priority(heading);
}

class ColumnChoice {
 public:
  ColumnChoice(const std::vector<TriedColumn>& columns, const std::vector<ListLine>& lines)
      : columns_(&columns), delimiter_(columns.front().layout.delimiter) {
    std::uint64_t first_line = std::numeric_limits<std::uint64_t>::max();
    for (const TriedColumn& tried : columns) {
      most_files_ = std::max(most_files_, tried.fit.files);
      first_line = tried.fit.files > 0 ? std::min(first_line, tried.layout.first_line) : first_line;
    }
    const auto first = std::ranges::find(lines, first_line, &ListLine::number);
    first_row_ = split_cells(first->text, delimiter_).values;
    std::size_t width = 0;
    for (auto line = first; line != lines.end(); ++line) {
      width = std::max(width, split_cells(line->text, delimiter_).values.size());
    }
    for (auto line = first; line != lines.begin() && headings_.empty();) {
      headings_ = headings_in((--line)->text, width);
    }
    headings_.resize(std::max(headings_.size(), columns.size()));
  }

  [[nodiscard]] ListLayout layout() const {
    const std::size_t paths = path_column();
    ListLayout layout = (*columns_)[paths].layout;
    layout.label_column = layout.label_column ? layout.label_column : label_column(paths);
    for (std::size_t column = 0; column < columns_->size(); ++column) {
      if (column != paths && column != layout.label_column && names_images(column)) {
        layout.choice_of_column = "Read the images of " + column_text(paths) + ", and not of " +
                                  column_text(column) + ".";
        break;
      }
    }
    return layout;
  }

 private:
  // Nothing unless the line is a header with a known heading, over rows of that width.
  [[nodiscard]] std::vector<std::string> headings_in(std::string_view line,
                                                     std::size_t width) const {
    line.remove_prefix(line.starts_with('#') ? 1 : 0);
    std::vector<std::string> headings = split_cells(line, delimiter_).values;
    const bool is_title = headings.size() == 1 || (delimiter_ == ' ' && headings.size() > width);
    if (is_title || std::ranges::none_of(headings, is_known_heading)) {
      return {};
    }
    // R gives row numbers no heading, and the empty one of pandas is trimmed away with its tab.
    if (!is_csv(delimiter_) && headings.size() + 1 == width &&
        first_row_.front().find_first_not_of("0123456789") == std::string::npos) {
      headings.emplace(headings.begin());
    }
    return headings;
  }

  [[nodiscard]] bool names_images(std::size_t column) const {
    return column < columns_->size() && 2 * (*columns_)[column].fit.images >= most_files_;
  }

  // A few missing photos must not hand the choice to their masks.
  [[nodiscard]] bool finds_nearly_most(std::size_t column) const {
    const std::size_t files = (*columns_)[column].fit.files;
    return files > 0 && files + std::max<std::size_t>(1, most_files_ / 4) >= most_files_;
  }

  [[nodiscard]] std::size_t path_column() const {
    const auto merit = [this](const TriedColumn& tried) {
      const std::size_t column = tried.layout.path_column;
      const Heading kind = kind_of_heading(headings_[column]);
      return std::tuple(finds_nearly_most(column), kind != Heading::companions,
                        names_images(column), kind == Heading::images);
    };
    return std::ranges::max_element(*columns_, {}, merit)->layout.path_column;
  }

  // A "y" is a coordinate if there is an "x", unless that names the images.
  [[nodiscard]] bool is_coordinate(std::size_t column, std::size_t paths) const {
    const std::string& heading = headings_[column];
    const std::string_view partner = heading == "y" ? "x" : "X";
    return (heading == "y" || heading == "Y") && headings_[paths] != partner &&
           std::ranges::count(headings_, partner) > 0;
  }

  [[nodiscard]] std::optional<std::size_t> label_column(std::size_t paths) const {
    std::optional<std::size_t> best;
    for (std::size_t column = 0; column < headings_.size(); ++column) {
      const std::optional<std::size_t> priority = label_priority(headings_[column]);
      // With an extension added, a label such as 3 may name a file by chance.
      const bool holds_names = names_images(column) && (*columns_)[paths].layout.extension.empty();
      if (priority && column != paths && !holds_names && !is_coordinate(column, paths) &&
          (!best || priority < label_priority(headings_[*best]))) {
        best = column;
      }
    }
    if (best) {
      return best;
    }
    // Or the only other column that holds anything.
    std::vector<std::size_t> others;
    for (std::size_t column = 0; column < first_row_.size(); ++column) {
      if (column != paths && !first_row_[column].empty()) {
        others.push_back(column);
      }
    }
    return others.size() == 1 && !names_images(others.front()) ? std::optional(others.front())
                                                               : std::nullopt;
  }

  [[nodiscard]] std::string column_text(std::size_t column) const {
    const std::string& heading = headings_[column];
    return "column " + std::to_string(column + 1) + (heading.empty() ? "" : " (" + heading + ")");
  }

  const std::vector<TriedColumn>* columns_;
  char delimiter_;
  std::size_t most_files_ = 0;
  std::vector<std::string> first_row_;
  std::vector<std::string> headings_;  // one for each column, empty without a header
};

}  // namespace

ListLayout choose_columns(const std::vector<TriedColumn>& columns,
                          const std::vector<ListLine>& lines) {
  return ColumnChoice(columns, lines).layout();
}

}  // namespace funnel::disk
