#pragma once

#include <string>
#include <vector>

#include "experiment/compare/side.hpp"

namespace funnel {

// Each is LABEL=USD, as typed after --price.
void apply_prices(std::vector<Side>& sides, const std::vector<std::string>& typed);

}  // namespace funnel
