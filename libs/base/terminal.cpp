#include "base/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/text.hpp"

namespace funnel {

namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Style Style::for_descriptor(int fd) {
  return Style(isatty(fd) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb");
}

std::string Style::painted(const char* code, const std::string& text) const {
  return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
}

std::string clipped(const std::string& text, std::size_t width) {
  if (width_of(text) <= width) {
    return text;
  }
  std::size_t end = 0;
  for (std::size_t letters = 0; (letters += is_continuation(text[end]) ? 0 : 1) < width;) {
    ++end;
  }
  return text.substr(0, end) + "…";
}

std::string wrapped(std::string_view text, std::size_t indent, std::size_t hanging) {
  std::string lines;
  for (const std::string& paragraph : split(printable(text), '\n')) {
    std::string line(indent + (lines.empty() ? 0 : hanging), ' ');
    bool fresh = true;
    for (const std::string& word : split(paragraph, ' ')) {
      if (!fresh && width_of(line) + 1 + width_of(word) > kColumns) {
        lines += line + '\n';
        line.assign(indent + hanging, ' ');
        fresh = true;
      }
      line += (fresh ? "" : " ") + word;
      fresh = false;
    }
    lines += line + '\n';
  }
  return lines;
}

std::vector<std::string> table(const std::vector<Cells>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Cells& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::vector<std::string> lines;
  for (const Cells& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - width_of(row[column]), ' ');
      line += "  " + (alignment[column] == 'r' ? padding + row[column] : row[column] + padding);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    lines.push_back(printable(line));
  }
  return lines;
}

std::string labelled_table(std::vector<Cells> rows, std::string_view alignment,
                           const Style& style) {
  std::vector<std::string> lines = table(rows, alignment);
  std::vector<std::string> headings(rows.size());
  if (std::ranges::any_of(lines,
                          [](const std::string& line) { return width_of(line) > kColumns; })) {
    for (std::size_t row = 1; row < rows.size(); ++row) {
      headings[row] = rows[row][0].empty() ? "" : wrapped(std::exchange(rows[row][0], ""), 2, 2);
    }
    lines = table(rows, alignment);
  }
  std::string text = style.dim(clipped(lines.front(), kColumns)) + '\n';
  for (std::size_t row = 1; row < rows.size(); ++row) {
    text += headings[row] + clipped(lines[row], kColumns) + '\n';
  }
  return text;
}

std::string bar(double share, std::size_t width) {
  constexpr std::array kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<std::size_t>(
      std::lround(std::clamp(share, 0.0, 1.0) * static_cast<double>(width * 8)));
  std::string text;
  for (std::size_t whole = 0; whole < eighths / 8; ++whole) {
    text += "█";
  }
  return text + kEighths.at(eighths % 8);
}

}  // namespace funnel
