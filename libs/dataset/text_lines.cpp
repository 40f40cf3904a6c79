#include "dataset/text_lines.hpp"

#include <algorithm>
#include <array>
#include <utility>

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

// A piece ends where a line does.
bool TextLines::read_piece() {
  constexpr std::uint64_t kPieceBytes = std::uint64_t{1} << 20U;
  const std::string raw = file_.text(offset_, kPieceBytes);
  offset_ += raw.size();
  const bool is_last = raw.size() < kPieceBytes;
  piece_ = std::exchange(unended_line_, {}) + decoder_.decode(raw, is_last);
  position_ = 0;
  if (!is_last) {
    const std::size_t end = piece_.find_last_of("\r\n");
    if (end == std::string::npos) {
      throw BadInput(path_ + " is no list of images: it has a line of over 1 MiB");
    }
    unended_line_ = piece_.substr(end + 1);
    piece_.resize(end + 1);
  }
  if (piece_.find('\0') != std::string::npos) {
    throw BadInput(path_ +
                   " is not a tar file, an LMDB or a list in plain text. If it is a list, "
                   "save it as UTF-8");
  }
  return !piece_.empty();
}

}  // namespace funnel::disk
