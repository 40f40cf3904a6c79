#include "experiment/compare/prices.hpp"

#include "base/error.hpp"
#include "planning/config/flag_values.hpp"

namespace funnel {

void apply_prices(std::vector<Side>& sides, const std::vector<std::string>& typed) {
  for (const std::string& assignment : typed) {
    const std::size_t equals = assignment.rfind('=');
    if (equals == std::string::npos) {
      reject("--price " + assignment + ": expected LABEL=USD, as in " + sides.front().label +
             "=1.25.");
    }
    set_price(sides, assignment.substr(0, equals),
              parsed_price(assignment.substr(equals + 1), "--price " + assignment));
  }
}

}  // namespace funnel
