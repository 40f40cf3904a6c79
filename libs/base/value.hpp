#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace funnel {

// The value of a parameter or a sweep axis.
using Value = std::variant<bool, std::int64_t, double, std::string>;
using Params = std::map<std::string, Value, std::less<>>;

// As typed on a command line.
std::string to_text(const Value& value);

}  // namespace funnel
