// The one place where a text file's bytes become UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace funnel {

// Reads UTF-8, UTF-16 with its byte-order mark, and Windows-1252. Anything else comes back as it
// is.
class TextDecoder {
 public:
  // The file's next piece, which may end inside a letter unless it is the last.
  std::string decode(std::string_view piece, bool is_last);

 private:
  // An iconv_t, which remembers the byte order.
  std::shared_ptr<void> converter_;
  bool is_utf16_ = false;
  std::string unread_;
};

inline std::string to_utf8(std::string_view content) { return TextDecoder().decode(content, true); }

}  // namespace funnel
