// Heavy to compile: include it only from source files.
#pragma once

#include "base/json.hpp"

// The library's own macro is for nlohmann::json alone, and would compile it a second time.
#define FUNNEL_SERIALISE(Type, ...)                                            \
  [[maybe_unused]] static void to_json(funnel::Json& nlohmann_json_j,          \
                                       const Type& nlohmann_json_t) {          \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))   \
  }                                                                            \
  [[maybe_unused]] static void from_json(const funnel::Json& nlohmann_json_j,  \
                                         Type& nlohmann_json_t) {              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)) \
  }
