#pragma once

#include <string>

namespace funnel {

// A text file's content without its byte-order mark, converted if it is UTF-16 or, failing UTF-8,
// Windows-1252. Anything else comes back as it is.
std::string to_utf8(const std::string& content);

}  // namespace funnel
