#include "base/url.hpp"

#include <algorithm>

namespace funnel {

namespace {

// What follows its colon is no port, and so a password with a / or ? that was not encoded.
bool is_cut_short(std::string_view authority) {
  const std::size_t colon = authority.rfind(':');
  return colon != std::string_view::npos &&
         authority.find_first_of("@]") == std::string_view::npos &&
         authority.find_first_not_of("0123456789", colon + 1) != std::string_view::npos;
}

bool is_in_store(std::string_view url) {
  return url.starts_with("s3://") || url.starts_with("gs://") || url.starts_with("hf://");
}

}  // namespace

bool is_url(std::string_view text) {
  return is_in_store(text) || text.starts_with("http://") || text.starts_with("https://");
}

std::string without_secrets(std::string text) {
  for (std::size_t host = text.find("://"); host != std::string::npos;
       host = text.find("://", host)) {
    // In a store's key, a question mark is a wildcard.
    const bool is_key = host >= 2 && is_in_store(std::string_view(text).substr(host - 2));
    host += 3;
    const auto end_of = [&](const char* marks) {
      return std::min(text.find_first_of(marks, host), text.size());
    };
    const auto up_to = [&](const char* marks) {
      return std::string_view(text).substr(host, end_of(marks) - host);
    };
    const std::string_view authority = up_to("/?\"\n ");
    const std::size_t password = (is_cut_short(authority) ? up_to("\"\n ") : authority).rfind('@');
    if (password != std::string::npos) {
      text.erase(host, password + 1);
    }
    if (const std::size_t query = end_of("?\"\n");
        !is_key && query < text.size() && text[query] == '?') {
      text.erase(query, std::min(text.find_first_of("\"\n ", query), text.size()) - query);
    }
  }
  return text;
}

}  // namespace funnel
