#pragma once

#include <nlohmann/json_fwd.hpp>

namespace funnel {

// Keys keep their order, so that files read well.
using Json = nlohmann::ordered_json;

}  // namespace funnel
