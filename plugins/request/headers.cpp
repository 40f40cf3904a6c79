#include "headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <funnel/plugin.hpp>

#include "base/hidden.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "json_template.hpp"

namespace funnel::request {

namespace {

constexpr const char* kInVariable =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

std::string name_in(const std::string& line) { return lower_case(line.substr(0, line.find(':'))); }

std::vector<std::string> secrets_in(const std::string& url) {
  std::vector<std::string> secrets;
  const std::size_t host = url.find("://") + 3;
  if (const std::size_t at = url.find_first_of("@/?", host); at < url.size() && url[at] == '@') {
    const std::string account = url.substr(host, at - host);
    secrets.push_back(account.substr(account.find(':') + 1));
    // As it is sent, after "Basic".
    append_base64(account, secrets.emplace_back());
  }
  if (const std::size_t query = url.find('?'); query != std::string::npos) {
    for (const std::string& part : split(url.substr(query + 1), '&')) {
      secrets.push_back(part.substr(part.find('=') + 1));
    }
  }
  return secrets;
}

}  // namespace

Headers::Headers(const std::string& json, const std::string& url) : secrets_(secrets_in(url)) {
  const Json headers = Json::parse(json);
  if (!headers.is_object() ||
      !std::all_of(headers.begin(), headers.end(), std::mem_fn(&Json::is_string))) {
    throw BadInput(R"("headers" must be texts by name, as in {"Authorization": "Bearer $TOKEN"})");
  }
  for (const auto& [name, given] : headers.items()) {
    if (name.empty() ||
        name.find_first_not_of(std::string(kInVariable) + "-.") != std::string::npos) {
      throw BadInput("a header's name may have only letters, digits, and - _ or .");
    }
    const std::string value(trim(filled_in(name, given)));
    if (std::ranges::any_of(value, [](unsigned char byte) { return byte < ' '; })) {
      throw BadInput(fmt::format("the header {} has a line break or a control character", name));
    }
    lines_.push_back(fmt::format("{}: {}", name, value));
    // The whole value, and the token of "Bearer TOKEN".
    secrets_.push_back(value);
    secrets_.push_back(value.substr(value.rfind(' ') + 1));
  }
  std::erase_if(secrets_, [](const std::string& secret) { return secret.size() < 4; });
  std::ranges::sort(secrets_, std::greater{}, &std::string::size);
}

std::string Headers::filled_in(const std::string& name, const std::string& value) {
  std::string text;
  std::size_t done = 0;
  for (std::size_t sign = value.find('$'); sign != std::string::npos;
       sign = value.find('$', done)) {
    text += value.substr(done, sign - done);
    const bool has_braces = value.compare(sign, 2, "${") == 0;
    const std::size_t first = sign + (has_braces ? 2 : 1);
    done = std::min(value.find_first_not_of(kInVariable, first), value.size());
    if (!has_braces && done == first) {
      text += '$';
      done += value[done] == '$' ? 1 : 0;
      continue;
    }
    const char* found = std::getenv(value.substr(first, done - first).c_str());
    if (found == nullptr || *found == '\0' || (has_braces && value[done++] != '}')) {
      // What follows the sign may be a part of a password.
      throw BadInput(fmt::format(
          "the header {} names a variable that is not set. For a plain $, write $$", name));
    }
    text += secrets_.emplace_back(trim(found));
  }
  return text + value.substr(done);
}

std::vector<std::string> Headers::with(const std::vector<std::string>& usual) const {
  std::vector<std::string> all = lines_;
  std::ranges::copy_if(usual, std::back_inserter(all), [this](const std::string& line) {
    return lines_.empty() || std::ranges::count(lines_, name_in(line), name_in) == 0;
  });
  return all;
}

std::string Headers::hidden_in(std::string text) const {
  for (const std::string& secret : secrets_) {
    text = replaced(std::move(text), secret, kHidden);
  }
  return text;
}

}  // namespace funnel::request
