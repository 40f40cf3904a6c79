// Heavy to compile: include it from source files, and json_fwd.hpp from headers.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/json_fwd.hpp"
#include "base/value.hpp"

namespace nlohmann {

template <typename T>
struct adl_serializer<std::optional<T>> {
  static void to_json(funnel::Json& json, const std::optional<T>& value) {
    json = value ? funnel::Json(*value) : funnel::Json();
  }
  static void from_json(const funnel::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional<T>(json.get<T>());
  }
};

template <>
struct adl_serializer<funnel::Value> {
  static void to_json(funnel::Json& json, const funnel::Value& value) {
    std::visit([&json](const auto& held) { json = held; }, value);
  }
  static void from_json(const funnel::Json& json, funnel::Value& value) {
    if (json.is_boolean()) {
      value = json.get<bool>();
    } else if (json.is_number_integer()) {
      value = json.get<std::int64_t>();
    } else if (json.is_number()) {
      value = json.get<double>();
    } else {
      value = json.get<std::string>();
    }
  }
};

}  // namespace nlohmann

namespace funnel {

// File names need not be UTF-8, and must not make a result unwritable.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace funnel
