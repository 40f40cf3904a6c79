#include "base/encoding.hpp"

#include <iconv.h>

#include <cstdint>
#include <optional>

namespace funnel {

namespace {

std::optional<std::string> converted(std::string content, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return std::nullopt;
  }
  std::string text(content.size() * 3, '\0');
  char* from = content.data();
  char* to = text.data();
  std::size_t unread = content.size();
  std::size_t capacity = text.size();
  iconv(converter, &from, &unread, &to, &capacity);
  iconv_close(converter);
  text.resize(text.size() - capacity);
  return unread == 0 ? std::optional(text) : std::nullopt;
}

}  // namespace

std::string to_utf8(const std::string& content) {
  if (content.starts_with("\xef\xbb\xbf")) {
    return content.substr(3);
  }
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) {
    return converted(content, "UTF-16").value_or(content);
  }
  return converted(content, "UTF-8") ? content : converted(content, "CP1252").value_or(content);
}

}  // namespace funnel
