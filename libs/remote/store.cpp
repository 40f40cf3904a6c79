#include "remote/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <funnel/plugin.hpp>

#include "remote/backoff.hpp"

namespace funnel::remote {

namespace {

// Hugging Face has it in a header, and buckets in the body. Only a word is taken.
std::string error_code_of(const Response& response, const std::string& body) {
  const std::size_t start = body.find("<Code>");
  const std::size_t end = body.find("</Code>");
  std::string code = start < end && end - start < 60 ? body.substr(start + 6, end - start - 6) : "";
  if (const auto header = response.headers.find("x-error-code"); header != response.headers.end()) {
    code = header->second;
  }
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
  return std::ranges::all_of(code, is_letter) ? code : "";
}

}  // namespace

std::string Store::refusal_text(const Response& response, const std::string& body) const {
  const std::string code = error_code_of(response, body);
  const std::string answer =
      fmt::format("HTTP {}{}{}", response.status, code.empty() ? "" : " ", code);
  if (is_throttled(response)) {
    return fmt::format(
        "the server throttles the requests ({}). Use fewer threads, or larger objects", answer);
  }
  std::string text = "the server answered " + answer;
  if (is_denied(response) || response.status == 404) {
    text = fmt::format("{} ({})", is_denied(response) ? "access was refused" : "it does not exist",
                       answer);
  }
  const std::string advice = hint(response, code);
  return advice.empty() ? text : text + ". " + advice;
}

std::string variable(std::initializer_list<const char*> names, const std::string& fallback) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') {
      return value;
    }
  }
  return fallback;
}

std::string checked_endpoint(std::string url, const std::string& origin) {
  url.erase(url.find_last_not_of('/') + 1);
  if (!url.starts_with("http://") && !url.starts_with("https://")) {
    throw BadInput(origin + " must start with https:// or http://");
  }
  return url;
}

Request plain_request(std::string url, const std::string& range, const std::string& token) {
  if (!std::ranges::all_of(token, [](unsigned char letter) { return std::isgraph(letter) != 0; })) {
    throw BadInput("the access token holds a space or a line break");
  }
  Request request{.url = std::move(url)};
  if (!range.empty()) {
    request.headers.push_back("range: " + range);
  }
  if (!token.empty()) {
    request.headers.push_back("authorization: Bearer " + token);
  }
  return request;
}

}  // namespace funnel::remote
