#include "list_layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "file_names.hpp"
#include "funnel/cpp/context.hpp"
#include "list_cells.hpp"
#include "list_columns.hpp"
#include "list_rows.hpp"
#include "text_lines.hpp"

namespace funnel::disk {

namespace {

// The path ends at an image's extension, or failing that, before a last number.
ListRow plain_row(std::string_view line) {
  const auto split_at = [line](std::size_t blank) {
    return ListRow{std::string(trimmed(line.substr(0, blank))),
                   std::string(trimmed(line.substr(blank)))};
  };
  if (has_image_extension(line)) {
    return split_at(line.size());
  }
  for (std::size_t end = line.size(); end-- > 0;) {
    if ((line[end] == ' ' || line[end] == '\t') && has_image_extension(line.substr(0, end))) {
      return split_at(end);
    }
  }
  const std::size_t last = line.find_last_not_of("-0123456789");
  const bool has_number =
      last != std::string_view::npos && (line[last] == ' ' || line[last] == '\t');
  return split_at(has_number ? last : line.size());
}

std::vector<ListLine> first_lines(const std::string& list) {
  constexpr std::size_t kLines = 200;
  std::vector<ListLine> lines;
  TextLines text(list);
  while (const auto line = lines.size() < kLines ? text.next() : std::nullopt) {
    lines.push_back({text.number(), std::string(*line)});
  }
  return lines;
}

// Also sets the layout's first line.
TriedColumn try_column(const std::vector<ListLine>& lines, ListLayout layout) {
  Fit fit;
  bool has_line_breaks = false;
  auto line = lines.begin();
  ListRows rows(layout,
                [&] { return line == lines.end() ? std::nullopt : std::optional(*line++); });
  while (const auto row = rows.next()) {
    const std::string& path = row->cells.path;
    const bool found = layout.find(path).status.has_value();
    const bool is_image = has_image_extension(path) && !path.starts_with('#');
    fit.files += found ? 1 : 0;
    fit.images += is_image ? 1 : 0;
    has_line_breaks = has_line_breaks || (found && row->quote == ListRows::Quote::closed);
    if (layout.first_line == 0 && (found || is_image)) {
      layout.first_line = row->line;
    }
  }
  return {std::move(layout), fit, has_line_breaks};
}

// Nothing if the lines are no table of that delimiter.
std::vector<TriedColumn> try_columns(const std::vector<ListLine>& lines, const std::string& root,
                                     char delimiter) {
  constexpr std::size_t kMostTried = 64;
  std::size_t count = 1;
  for (const ListLine& line : lines) {
    count = std::max(count, split_cells(line.text, delimiter).values.size());
  }
  if (count == 1 && delimiter == '\t') {
    return {};
  }
  std::vector<TriedColumn> columns(std::min(count, kMostTried));
  for (std::size_t column = 0; column < columns.size(); ++column) {
    columns[column] = try_column(lines, {root, delimiter, column});
  }
  return columns;
}

[[noreturn]] void explain_no_files(const std::string& list, const std::vector<ListLine>& lines,
                                   const ListLayout& layout) {
  if (lines.empty()) {
    throw BadInput(list + " is empty");
  }
  const auto line = std::ranges::find(lines, layout.first_line, &ListLine::number);
  if (line == lines.end()) {
    throw BadInput(list +
                   " is not a tar file or an LMDB, and as a list it names no image. Each "
                   "line needs a file's path, with its extension");
  }
  const std::string name = layout.find(layout.row(line->text).path).name;
  std::string message = list + ':' + std::to_string(line->number) + ": " + name +
                        " is not there, nor is any other file in the first " +
                        std::to_string(lines.size()) + " lines";
  if (!name.starts_with('/')) {
    message += ". Paths start from the list's folder, or from the working directory";
  }
  throw BadInput(message + accents_hint(name));
}

}  // namespace

std::string accents_hint(std::string_view missing) {
  return std::ranges::any_of(missing, [](unsigned char byte) { return byte >= 0x80; })
             ? ". A name with accents can look right and be encoded differently, as by macOS (NFD)"
             : "";
}

ListRow ListLayout::row(std::string_view line) const {
  if (delimiter == 0) {
    return plain_row(line);
  }
  Cells cells = split_cells(line, delimiter);
  const std::size_t columns = cells.values.size();
  cells.values.resize(std::max({columns, path_column + 1, label_column.value_or(0) + 1}));
  return {std::move(cells.values[path_column]),
          label_column ? std::move(cells.values[*label_column]) : "", columns, cells.quote_is_open,
          cells.quote_ends_early};
}

ListedFile ListLayout::find(std::string path) const {
  if (const char* home = path.starts_with("~/") ? std::getenv("HOME") : nullptr) {
    path.replace(0, 1, home);
  }
  const auto look = [this](std::string name) {
    ListedFile file{name.starts_with("./") ? name.substr(2) : std::move(name)};
    const std::string whole = file.name.starts_with('/') ? file.name : root + file.name;
    if (struct stat status{}; stat(whole.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      file.status = status;
    }
    return file;
  };
  ListedFile file = look(path);
  if (!file.status && path.find('\\') != std::string::npos) {
    std::ranges::replace(path, '\\', '/');  // written on Windows
    file = look(path);
  }
  return file;
}

ListLayout detect_layout(const std::string& list) {
  const std::vector<ListLine> lines = first_lines(list);
  std::error_code ignored;
  TriedColumn best;
  std::vector<TriedColumn> best_table;
  for (const auto& root :
       {std::filesystem::path(list).parent_path(), std::filesystem::current_path(ignored)}) {
    // Tabs come first, since a plain row would take all of the columns after the path for a label.
    for (const char delimiter : {'\t', '\0', ',', ';', '|', ' '}) {
      if (delimiter == '\0' && best.has_line_breaks) {
        continue;  // it would count a file that a cell mentions as one more row
      }
      std::vector<TriedColumn> columns = try_columns(lines, root / "", delimiter);
      const auto fittest = std::ranges::max_element(columns, {}, &TriedColumn::fit);
      if (fittest != columns.end() && fittest->fit > best.fit) {
        best = *fittest;
        best_table = std::move(columns);
      }
    }
    if (best.fit.files > 0) {
      return choose_columns(best_table, lines);
    }
  }
  explain_no_files(list, lines, best.layout);
}

}  // namespace funnel::disk
