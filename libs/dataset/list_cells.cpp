#include "dataset/list_cells.hpp"

#include "dataset/text_lines.hpp"

namespace funnel::disk {

namespace {

std::string_view up_to(char delimiter, std::string_view text) {
  return text.substr(0, text.find(delimiter));
}

// Appends what the quotes hold to value, and gives the place after them, or npos.
std::size_t read_quoted(std::string_view text, std::string& value) {
  for (std::size_t at = text.find('"') + 1; at < text.size(); ++at) {
    if (text.substr(at, 2) == "\"\"") {
      ++at;
    } else if (text[at] == '"') {
      return at + 1;
    }
    value += text[at];
  }
  return std::string_view::npos;
}

// Gives the length of the cell as it is written.
std::size_t add_cell(std::string_view text, char delimiter, Cells& cells) {
  const std::string_view written = up_to(delimiter, text);
  if (trimmed(written).starts_with('"')) {
    std::string value;
    if (const std::size_t end = read_quoted(text, value); end == std::string_view::npos) {
      cells.quote_is_open = true;
    } else if (const std::string_view tail = up_to(delimiter, text.substr(end));
               is_csv(delimiter) || trimmed(tail).empty()) {
      cells.values.emplace_back(trimmed(value.append(tail)));
      return end + tail.size();
    } else {
      cells.quote_ends_early = true;
    }
  }
  if (delimiter != ' ' || !written.empty() || text.empty()) {
    cells.values.emplace_back(trimmed(written));
  }
  return written.size();
}

}  // namespace

Cells split_cells(std::string_view line, char delimiter) {
  Cells cells;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    at += add_cell(line.substr(at), delimiter, cells);
  }
  return cells;
}

}  // namespace funnel::disk
