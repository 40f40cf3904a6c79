// What the JSON documents that Funnel writes have in common.
#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <optional>

#include "base/json.hpp"

namespace funnel {

// More digits would only be noise.
inline double rounded(double value) {
  return std::strtod(fmt::format("{:.7g}", value).c_str(), nullptr);
}
inline Json rounded(const std::optional<double>& value) {
  return value ? Json(rounded(*value)) : Json();
}

template <typename Known>
Json null_if_unknown(const Known& value) {
  return value == Known{} ? Json() : Json(value);
}

template <typename Range, typename Convert>
Json array_of(const Range& range, const Convert& convert) {
  Json array = Json::array();
  for (const auto& element : range) {
    array.push_back(convert(element));
  }
  return array;
}

// For anything with an id and a message.
template <typename Range>
Json messages_json(const Range& messages) {
  return array_of(messages,
                  [](const auto& one) { return Json{{"id", one.id}, {"message", one.message}}; });
}

}  // namespace funnel
