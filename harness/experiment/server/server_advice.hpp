#pragma once

#include <optional>

#include "results/result/result.hpp"

namespace funnel::advise {

// The requests to keep in flight and the batch to send. The sweep has been the trials. Nullopt if
// no point was measured.
std::optional<Advice> advice_for_server(const Result& result);

}  // namespace funnel::advise
