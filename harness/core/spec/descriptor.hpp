// What a plugin declares, copied out of it so that it can leave the process that loaded it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/value.hpp"
#include "funnel/plugin.h"

namespace funnel {

struct ParamSpec {
  std::string name;
  std::uint32_t type = FUNNEL_PARAM_STRING;
  std::string help;
  std::optional<Value> fallback;
  std::vector<std::string> choices;
  double min = 0;
  double max = 0;
  std::uint64_t flags = 0;
};

struct Descriptor {
  std::string library;
  std::string stage;
  std::string backend;
  std::string help;
  std::int64_t priority = 0;
  funnel_traits traits{};
  std::vector<ParamSpec> params;
  bool describes_input = false;
  // Why it cannot run on this machine.
  std::optional<std::string> unavailable;
};

// The keys of a pipeline entry that belong to the harness.
const std::vector<std::string>& harness_keys();
bool is_harness_key(std::string_view key);

// "a whole number from 1 to 8", "one of cold, warm".
std::string expected_values(const ParamSpec& spec);

// These reject a value that does not fit, with the cause but not the place.
Value checked_value(const ParamSpec& spec, const Json& given);
Value parsed_value(const ParamSpec& spec, const std::string& typed);

// How a value names a sweep point. It differs for a JSON string, which loses its quotes.
Value label_of(const ParamSpec& spec, const Value& value);

// The inverse of checked_value, and of label_of.
Json to_config_value(const ParamSpec& spec, const Value& value);

}  // namespace funnel
