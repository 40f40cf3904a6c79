// Text for a terminal of 80 columns.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace funnel {

inline constexpr std::size_t kColumns = 80;

// Escape codes, or none.
class Style {
 public:
  explicit Style(bool colour) : colour_(colour) {}
  // Colour for a terminal, unless NO_COLOR is set or the terminal is dumb.
  static Style for_descriptor(int fd);

  [[nodiscard]] std::string bold(const std::string& text) const { return painted("1", text); }
  [[nodiscard]] std::string dim(const std::string& text) const { return painted("2", text); }
  [[nodiscard]] std::string alert(const std::string& text) const { return painted("1;31", text); }
  [[nodiscard]] std::string caution(const std::string& text) const { return painted("33", text); }

 private:
  [[nodiscard]] std::string painted(const char* code, const std::string& text) const;
  bool colour_;
};

// With "…" if it was too wide.
std::string clipped(const std::string& text, std::size_t width);

// Lines, each ended, broken between words, and safe to print. Those after the first are indented
// by `hanging` more.
std::string wrapped(std::string_view text, std::size_t indent = 0, std::size_t hanging = 0);

// Indented lines without their ends, safe to print. alignment has an 'l' or 'r' for each column.
using Cells = std::vector<std::string>;
std::vector<std::string> table(const std::vector<Cells>& rows, std::string_view alignment);

// The same, ended and with a dim heading. Labels too long to stand beside their figures go on a
// line above them.
std::string labelled_table(std::vector<Cells> rows, std::string_view alignment, const Style& style);

// A bar of `share` of the width, in eighths of a column.
std::string bar(double share, std::size_t width);

}  // namespace funnel
