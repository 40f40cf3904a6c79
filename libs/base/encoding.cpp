#include "base/encoding.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <utility>

namespace funnel {

namespace {

// Null if the system lacks that encoding.
std::shared_ptr<void> converter_from(const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  return reinterpret_cast<std::intptr_t>(converter) == -1
             ? nullptr
             : std::shared_ptr<void>(converter, iconv_close);
}

// Takes from `bytes` what it converts, or nothing if they are not of that encoding.
std::optional<std::string> converted(void* converter, std::string& bytes, bool is_last) {
  if (converter == nullptr) {
    return std::nullopt;
  }
  std::string text;
  char* from = bytes.data();
  std::size_t unread = bytes.size();
  int cause = E2BIG;
  while (unread > 0 && cause == E2BIG) {
    std::array<char, 16384> part{};
    char* to = part.data();
    std::size_t room = part.size();
    iconv(converter, &from, &unread, &to, &room);
    cause = errno;
    text.append(part.data(), to);
  }
  if (unread > 0 && (is_last || cause != EINVAL)) {
    return std::nullopt;
  }
  bytes.erase(0, bytes.size() - unread);
  return text;
}

}  // namespace

// iconv must be told the encoding, and Windows-1252 has no mark to tell it by.
std::string TextDecoder::decode(std::string_view piece, bool is_last) {
  if (!converter_) {
    is_utf16_ = piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff");
    converter_ = converter_from(is_utf16_ ? "UTF-16" : "UTF-8");
    piece.remove_prefix(piece.starts_with("\xef\xbb\xbf") ? 3 : 0);
  }
  unread_ += piece;
  std::optional<std::string> text = converted(converter_.get(), unread_, is_last);
  if (!text && !is_utf16_) {
    text = converted(converter_from("CP1252").get(), unread_, is_last);
  }
  return text ? std::move(*text) : std::exchange(unread_, {});
}

}  // namespace funnel
