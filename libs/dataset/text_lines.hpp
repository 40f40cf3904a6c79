#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/encoding.hpp"
#include "dataset/file.hpp"

namespace funnel::disk {

// A text file's lines as UTF-8, converted a piece at a time so that a long file is never in memory.
class TextLines {
 public:
  explicit TextLines(const std::string& path) : path_(path), file_(path.c_str()) {}

  // The next line that is not blank, without the blanks around it. It is valid until the next call.
  // Throws BadInput if the file is not text.
  std::optional<std::string_view> next();
  // Of that line, from one.
  [[nodiscard]] std::uint64_t number() const { return number_; }

 private:
  bool read_piece();

  std::string path_;
  File file_;
  std::uint64_t offset_ = 0;
  TextDecoder decoder_;
  std::string piece_;
  std::string unended_line_;
  std::size_t position_ = 0;
  bool after_return_ = false;
  std::uint64_t number_ = 0;
};

// Without spaces, tabs, no-break spaces and stray byte-order marks at either end.
std::string_view trimmed(std::string_view text);

}  // namespace funnel::disk
