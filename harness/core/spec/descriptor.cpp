#include "core/spec/descriptor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/hidden.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

bool is_text(const ParamSpec& spec) {
  return spec.type == FUNNEL_PARAM_STRING || spec.type == FUNNEL_PARAM_PATH;
}

// "1.500" is one and a half to some people, and fifteen hundred to others.
bool may_group_thousands(std::string text) {
  std::erase(text, ' ');
  const std::size_t point = text.find('.');
  return point >= 1 && point <= 3 && text.size() == point + 4 && text[0] != '0' &&
         text.find_first_not_of("0123456789.") == std::string::npos;
}

// The number, true or false in a string such as "64", if its meaning is plain.
std::optional<Json> unquoted(const Json& given) {
  if (!given.is_string() || may_group_thousands(given.get<std::string>())) {
    return std::nullopt;
  }
  Json inside = Json::parse(given.get<std::string>(), nullptr, false);
  return inside.is_number() || inside.is_boolean() ? std::optional(std::move(inside))
                                                   : std::nullopt;
}

std::string number_hint(const std::string& text) {
  if (may_group_thousands(text)) {
    return " The point could mark decimals or thousands: write the number without quotes.";
  }
  const bool is_punctuated = text.find_first_of(",;") != std::string::npos &&
                             text.find_first_not_of("0123456789.,; ") == std::string::npos;
  return is_punctuated ? " Write a number as 1500 or 0.5, and a sweep's values as [1, 2]." : "";
}

[[noreturn]] void reject_value(const ParamSpec& spec, const Json& given) {
  constexpr std::size_t kLongestShown = 60;
  std::string hint;
  if (given.is_string() && !is_text(spec)) {
    hint = number_hint(given.get<std::string>());
  } else if (given.is_string()) {
    hint = did_you_mean(given.get<std::string>(), spec.choices);
  } else if (given.is_array()) {
    hint = " Lists of values go under \"sweep\".";
  }
  reject(fmt::format("{} must be {}, not {}.{}", spec.name, expected_values(spec),
                     dump(given).substr(0, kLongestShown), hint));
}

bool in_range(const ParamSpec& spec, double number) {
  return (spec.flags & FUNNEL_PARAM_HAS_RANGE) == 0 || (number >= spec.min && number <= spec.max);
}

// 64.0 and 1e3 are whole numbers too.
std::optional<std::int64_t> whole_number(const Json& given) {
  constexpr double kLargest = 9.2e18;
  const double number = given.get<double>();
  if (std::abs(number) > kLargest || number != std::floor(number)) {
    return std::nullopt;
  }
  return given.get<std::int64_t>();
}

}  // namespace

const std::vector<std::string>& harness_keys() {
  static const std::vector<std::string> keys{"stage",   "name",          "backend",
                                             "threads", "inner_threads", "lane",
                                             "device",  "prefetch",      "enabled"};
  return keys;
}

bool is_harness_key(std::string_view key) {
  return key.starts_with("funnel_") || std::ranges::count(harness_keys(), key) > 0;
}

std::string expected_values(const ParamSpec& spec) {
  const std::string range = (spec.flags & FUNNEL_PARAM_HAS_RANGE) != 0
                                ? fmt::format(" from {:.15g} to {:.15g}", spec.min, spec.max)
                                : "";
  switch (spec.type) {
    case FUNNEL_PARAM_BOOL:
      return "true or false";
    case FUNNEL_PARAM_INT:
      return "a whole number" + range;
    case FUNNEL_PARAM_FLOAT:
      return "a number" + range;
    case FUNNEL_PARAM_PATH:
      return "a path";
    case FUNNEL_PARAM_JSON:
      return "a JSON value";
    default:
      return spec.choices.empty() ? "a string" : listed(spec.choices, "or");
  }
}

Value checked_value(const ParamSpec& spec, const Json& given) {
  refuse_hidden(dump(given));
  if (spec.type == FUNNEL_PARAM_JSON) {
    return dump(given);
  }
  if (const std::optional<Json> inside = is_text(spec) ? std::nullopt : unquoted(given)) {
    return checked_value(spec, *inside);
  }
  if (spec.type == FUNNEL_PARAM_BOOL && given.is_boolean()) {
    return given.get<bool>();
  }
  if (given.is_number() && in_range(spec, given.get<double>())) {
    if (spec.type == FUNNEL_PARAM_FLOAT) {
      return given.get<double>();
    }
    if (const auto whole = whole_number(given); whole && spec.type == FUNNEL_PARAM_INT) {
      return *whole;
    }
  }
  if (is_text(spec) && given.is_string() &&
      (spec.choices.empty() || std::ranges::count(spec.choices, given.get<std::string>()) > 0)) {
    return given.get<std::string>();
  }
  reject_value(spec, given);
}

Value parsed_value(const ParamSpec& spec, const std::string& typed) {
  const Json parsed = Json::parse(typed, nullptr, false);
  return checked_value(spec, is_text(spec) || parsed.is_discarded() ? Json(typed) : parsed);
}

Value label_of(const ParamSpec& spec, const Value& value) {
  const Json given = to_config_value(spec, value);
  return given.is_string() && to_config_value(spec, given.get<std::string>()) == given
             ? given.get<std::string>()
             : value;
}

Json to_config_value(const ParamSpec& spec, const Value& value) {
  const bool is_json = spec.type == FUNNEL_PARAM_JSON && Json::accept(std::get<std::string>(value));
  return is_json ? Json::parse(std::get<std::string>(value)) : Json(value);
}

}  // namespace funnel
