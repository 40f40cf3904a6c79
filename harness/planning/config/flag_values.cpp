#include "planning/config/flag_values.hpp"

#include "planning/config/setting.hpp"

namespace funnel {

double parsed_number(const std::string& typed, const std::string& flag, double min, double max) {
  return std::get<double>(
      Setting{typed, true, flag}.as(ranged_spec("the value", FUNNEL_PARAM_FLOAT, min, max)));
}

int parsed_count(const std::string& typed, const std::string& flag, int max) {
  return static_cast<int>(std::get<std::int64_t>(
      Setting{typed, true, flag}.as(ranged_spec("the value", FUNNEL_PARAM_INT, 1, max))));
}

double parsed_price(const std::string& typed, const std::string& flag) {
  return parsed_number(typed.substr(typed.starts_with('$') ? 1 : 0), flag, 0.0001, 100'000);
}

}  // namespace funnel
