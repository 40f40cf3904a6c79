#include "base/url.hpp"

#include <algorithm>

namespace funnel {

bool is_url(std::string_view text) {
  return text.starts_with("s3://") || text.starts_with("http://") || text.starts_with("https://");
}

std::string without_secrets(std::string text) {
  for (std::size_t host = text.find("://"); host != std::string::npos;
       host = text.find("://", host)) {
    // In a key of S3's, a question mark is a wildcard.
    const bool is_s3 = std::string_view(text).substr(0, host).ends_with("s3");
    host += 3;
    const auto end_of = [&](const char* marks) {
      return std::min(text.find_first_of(marks, host), text.size());
    };
    const std::size_t password =
        std::string_view(text).substr(host, end_of("/?\"\n ") - host).rfind('@');
    if (password != std::string::npos) {
      text.erase(host, password + 1);
    }
    if (const std::size_t query = end_of("?\"\n");
        !is_s3 && query < text.size() && text[query] == '?') {
      text.erase(query, std::min(text.find_first_of("\"\n ", query), text.size()) - query);
    }
  }
  return text;
}

}  // namespace funnel
