#include "dataset/text_lines.hpp"

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "funnel/cpp/context.hpp"

namespace funnel::disk {

std::string_view trimmed(std::string_view text) {
  // The last is the end-of-file mark of DOS.
  constexpr std::array<std::string_view, 5> kBlanks{" ", "\t", "\xc2\xa0", "\xef\xbb\xbf", "\x1a"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      text.remove_prefix(text.starts_with(blank) ? blank.size() : 0);
      text.remove_suffix(text.ends_with(blank) ? blank.size() : 0);
    }
  }
  return text;
}

std::optional<std::string_view> TextLines::next() {
  while (position_ < piece_.size() || read_piece()) {
    const std::string_view rest = std::string_view(piece_).substr(position_);
    const std::string_view line(rest.begin(), std::ranges::find_if(rest, [](char letter) {
                                  return letter == '\n' || letter == '\r';
                                }));
    const bool completes_crlf = after_return_ && rest.starts_with('\n');
    after_return_ = rest.substr(line.size()).starts_with('\r');
    number_ += completes_crlf ? 0 : 1;
    position_ += line.size() + 1;
    if (const std::string_view text = trimmed(line); !text.empty()) {
      return text;
    }
  }
  return std::nullopt;
}

// A piece ends where a line does, and so never inside a letter.
bool TextLines::read_piece() {
  constexpr std::uint64_t kPieceBytes = std::uint64_t{1} << 20U;
  const std::string mark = file_.text(0, 2);
  const bool is_utf16 = mark == "\xff\xfe" || mark == "\xfe\xff";
  const std::size_t unit = is_utf16 ? 2 : 1;
  const std::size_t low_byte = mark == "\xfe\xff" ? 1 : 0;
  std::string raw = file_.text(offset_, kPieceBytes);
  if (raw.size() == kPieceBytes) {
    const auto ends_line = [&](std::size_t at) {
      const char letter = raw[at + low_byte];
      return (letter == '\n' || letter == '\r') && (!is_utf16 || raw[at + 1 - low_byte] == '\0');
    };
    while (!raw.empty() && !ends_line(raw.size() - unit)) {
      raw.resize(raw.size() - unit);
    }
    if (raw.empty()) {
      throw BadInput(path_ + " is no list of images: it has a line of over 1 MiB");
    }
  }
  piece_ = to_utf8(is_utf16 && offset_ > 0 ? mark + raw : raw);
  position_ = 0;
  offset_ += raw.size();
  if (piece_.find('\0') != std::string::npos) {
    throw BadInput(path_ +
                   " is not a tar file, an LMDB or a list in plain text. If it is a list, "
                   "save it as UTF-8");
  }
  return !piece_.empty();
}

}  // namespace funnel::disk
