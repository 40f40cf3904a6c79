#include "dataset/list_layout.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/text.hpp"
#include "dataset/file_names.hpp"
#include "dataset/list_cells.hpp"
#include "dataset/list_columns.hpp"
#include "dataset/list_rows.hpp"
#include "dataset/text_lines.hpp"
#include "funnel/cpp/context.hpp"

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

ListRow table_row(std::string_view line, const ListLayout& layout) {
  Cells cells = split_cells(line, layout.delimiter);
  const std::size_t columns = cells.values.size();
  cells.values.resize(
      std::max({columns, layout.path_column + 1, layout.label_column.value_or(0) + 1}));
  return {cells.values[layout.path_column],
          layout.label_column ? std::move(cells.values[*layout.label_column]) : "", columns,
          cells.quote_is_open, cells.quote_ends_early};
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
  bool has_seen_row = false;
  auto line = lines.begin();
  ListRows rows(layout,
                [&] { return line == lines.end() ? std::nullopt : std::optional(*line++); });
  while (const auto row = rows.next()) {
    const std::string& path = row->cells.path;
    const bool found = layout.find(path).status.has_value();
    // An added extension makes an image's name of any cell.
    const bool is_image =
        layout.extension.empty() ? has_image_extension(path) && !path.starts_with('#') : found;
    fit.files += found ? 1 : 0;
    fit.images += is_image ? 1 : 0;
    has_line_breaks = has_line_breaks || (found && row->quote == ListRows::Quote::closed);
    const bool follows_header = !layout.extension.empty() && std::exchange(has_seen_row, true);
    if (layout.first_line == 0 && (found || is_image || follows_header)) {
      layout.first_line = row->line;
    }
  }
  return {std::move(layout), fit, has_line_breaks};
}

struct NamedColumn {
  std::size_t index = 0;
  std::uint64_t first_line = 0;  // after its heading, if it was named by that
};

// By its heading in any case, or else by its number from 1.
std::optional<NamedColumn> find_column(const std::string& name, const std::vector<ListLine>& lines,
                                       char delimiter) {
  std::size_t number = 0;
  const bool is_number =
      std::from_chars(name.data(), &name[name.size()], number).ptr == &name[name.size()];
  std::size_t width = 0;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const std::string_view text =
        std::string_view(line->text).substr(line->text.starts_with('#') ? 1 : 0);
    const std::vector<std::string> cells = split_cells(text, delimiter).values;
    const auto heading = std::ranges::find_if(cells, [&name](const std::string& cell) {
      return strcasecmp(cell.c_str(), name.c_str()) == 0;
    });
    if (!is_number && heading != cells.end()) {
      const auto next = std::next(line);
      return NamedColumn{static_cast<std::size_t>(heading - cells.begin()),
                         next == lines.end() ? line->number + 1 : next->number};
    }
    width = std::max(width, cells.size());
  }
  return is_number && number >= 1 && number <= width ? std::optional(NamedColumn{number - 1})
                                                     : std::nullopt;
}

// The columns that might hold the paths. None if the lines are no table of the layout's delimiter,
// or lack a column that the options name.
std::vector<TriedColumn> try_columns(const std::vector<ListLine>& lines, ListLayout layout,
                                     const DatasetOptions& options) {
  constexpr std::size_t kMostTried = 64;
  std::size_t count = 1;
  for (const ListLine& line : lines) {
    count = std::max(count, split_cells(line.text, layout.delimiter).values.size());
  }
  const auto paths = find_column(options.path_column, lines, layout.delimiter);
  const auto labels = find_column(options.label_column, lines, layout.delimiter);
  if ((count == 1 && layout.delimiter == '\t') || (!options.path_column.empty() && !paths) ||
      (!options.label_column.empty() && (!labels || count == 1))) {
    return {};
  }
  layout.first_line = std::max(paths ? paths->first_line : 0, labels ? labels->first_line : 0);
  layout.label_column = labels ? std::optional(labels->index) : std::nullopt;
  std::vector<TriedColumn> columns(paths ? paths->index + 1 : std::min(count, kMostTried));
  for (std::size_t column = 0; column < columns.size(); ++column) {
    layout.path_column = column;
    const bool may_hold_paths = paths ? column == paths->index : column != layout.label_column;
    columns[column] = may_hold_paths ? try_column(lines, layout) : TriedColumn{layout};
  }
  return columns;
}

// Tabs come first, since a plain row would take all of the columns after the path for a label.
constexpr std::array kDelimiters{'\t', '\0', ',', ';', '|', ' '};

void require_column(const std::string& list, const std::vector<ListLine>& lines, const char* key,
                    const std::string& name) {
  const auto has_it = [&](char delimiter) {
    return !name.empty() && find_column(name, lines, delimiter);
  };
  if (!name.empty() && std::ranges::none_of(kDelimiters, has_it)) {
    throw BadInput(list + " has no column " + in_quotes(name) + ", which " + in_quotes(key) +
                   " names. Its first line is: " + lines.front().text.substr(0, 200));
  }
}

// What would have made the names lead to files.
std::string options_hint(const DatasetOptions& options, bool names_images) {
  std::vector<std::string> hints;
  if (options.root.empty()) {
    hints.emplace_back("the folder of the images with --set disk_read.root=FOLDER");
  }
  if (options.extension.empty() && !names_images) {
    hints.emplace_back("their extension with --set disk_read.extension=.jpg");
  }
  if (options.path_column.empty() && !names_images) {
    hints.emplace_back("the column of names with --set disk_read.path_column=HEADING");
  }
  return hints.empty() ? "" : ". Give " + listed(hints, "or");
}

[[noreturn]] void explain_no_files(const std::string& list, const std::vector<ListLine>& lines,
                                   const TriedColumn& best, const DatasetOptions& options) {
  const ListLayout& layout = best.layout;
  const std::string hint = options_hint(options, best.fit.images > 0);
  const auto line = std::ranges::find(lines, layout.first_line, &ListLine::number);
  if (line == lines.end()) {
    const std::string folder = options.root.empty() ? "" : " in " + options.root;
    throw BadInput(list + " is not a tar file or an LMDB, and as a list it names no image" +
                   folder +
                   (options.extension.empty() ? "" : " that ends in " + options.extension) + hint);
  }
  const std::string name = layout.find(layout.row(line->text).path).name;
  std::string message = list + ':' + std::to_string(line->number) + ": " + name +
                        " is not there, nor is any other file in the first " +
                        std::to_string(lines.size()) + " lines";
  if (!name.starts_with('/')) {
    message += ". Paths start from " +
               (options.root.empty() ? "the list's folder, or from the working directory"
                                     : "\"root\", which is " + options.root) +
               hint;
  }
  throw BadInput(message + accents_hint(name));
}

std::vector<std::filesystem::path> roots_to_try(const std::string& list,
                                                const DatasetOptions& options) {
  std::error_code error;
  if (options.root.empty()) {
    return {std::filesystem::path(list).parent_path(), std::filesystem::current_path(error)};
  }
  if (!std::filesystem::is_directory(options.root, error)) {
    throw BadInput("\"root\" is " + options.root + ", which is not a folder");
  }
  return {options.root};
}

}  // namespace

std::string accents_hint(std::string_view missing) {
  return std::ranges::any_of(missing, [](unsigned char byte) { return byte >= 0x80; })
             ? ". A name with accents can look right and be encoded differently, as by macOS (NFD)"
             : "";
}

ListRow ListLayout::row(std::string_view line) const {
  ListRow row = delimiter == 0 ? plain_row(line) : table_row(line, *this);
  if (!row.path.empty() && !row.path.ends_with(extension)) {
    row.path += extension;
  }
  return row;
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

ListLayout detect_layout(const std::string& list, const DatasetOptions& options) {
  const std::vector<ListLine> lines = first_lines(list);
  if (lines.empty()) {
    throw BadInput(list + " is empty");
  }
  require_column(list, lines, "path_column", options.path_column);
  require_column(list, lines, "label_column", options.label_column);
  TriedColumn best;
  std::vector<TriedColumn> best_table;
  for (const std::filesystem::path& root : roots_to_try(list, options)) {
    for (const char delimiter : kDelimiters) {
      if (delimiter == '\0' && best.has_line_breaks) {
        continue;  // it would count a file that a cell mentions as one more row
      }
      std::vector<TriedColumn> columns = try_columns(
          lines, {.root = root / "", .delimiter = delimiter, .extension = options.extension},
          options);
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
  explain_no_files(list, lines, best, options);
}

}  // namespace funnel::disk
