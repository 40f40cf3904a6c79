#include "json_template.hpp"

#include <nettle/base64.h>

#include <algorithm>
#include <cstdint>
#include <funnel/plugin.hpp>

#include "base/json.hpp"
#include "base/text.hpp"

namespace funnel::request {

void append_base64(std::string_view bytes, std::string& text) {
  const std::size_t place = text.size();
  text.resize(place + BASE64_ENCODE_RAW_LENGTH(bytes.size()));
  base64_encode_raw(&text[place], bytes.size(),
                    reinterpret_cast<const std::uint8_t*>(bytes.data()));
}

JsonTemplate::JsonTemplate(const std::string& json) : end_(dump(Json::parse(json))) {
  takes_batch_ = mentions_any(end_, {"{{text[]}}", "{{base64[]}}"});
  const std::string text = takes_batch_ ? R"("{{text[]}}")" : "{{text}}";
  const std::string base64 = takes_batch_ ? R"("{{base64[]}}")" : "{{base64}}";
  bool has_others = false;
  for (;;) {
    const std::size_t start = std::min(end_.find(text), end_.find(base64));
    const std::string before = end_.substr(0, start);
    has_others = has_others || before.find("{{text") != std::string::npos ||
                 before.find("{{base64") != std::string::npos ||
                 (takes_batch_ && before.ends_with('\\'));
    if (start == std::string::npos) {
      break;
    }
    places_.push_back({before, end_.compare(start, text.size(), text) == 0});
    end_.erase(0, start + (places_.back().is_text ? text : base64).size());
  }
  if (places_.empty() || has_others) {
    throw BadInput(
        "the template needs {{text}} or {{base64}} within a string, or else a string that is just "
        "{{text[]}} or {{base64[]}}");
  }
}

bool JsonTemplate::can_hold(std::string_view item) const {
  if (std::ranges::none_of(places_, &Place::is_text)) {
    return true;
  }
  try {
    return !Json(item).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
}

// The items are never searched for places, so their text stays text.
void JsonTemplate::fill(std::span<const std::string_view> items, std::string& body) const {
  const std::string_view quote = takes_batch_ ? "\"" : "";
  for (const Place& place : places_) {
    body.append(place.before).append(takes_batch_ ? "[" : "");
    for (const std::string_view& item : items) {
      body.append(&item == items.data() ? "" : ",").append(quote);
      if (place.is_text) {
        const std::string quoted = dump(item);
        body.append(quoted, 1, quoted.size() - 2);
      } else {
        append_base64(item, body);
      }
      body.append(quote);
    }
    body.append(takes_batch_ ? "]" : "");
  }
  body += end_;
}

}  // namespace funnel::request
