#pragma once

#include <optional>
#include <string>

namespace funnel {

// The stage that reads this dataset in the default pipeline. For S3 it takes one request to tell.
std::string default_source(const std::optional<std::string>& dataset);

}  // namespace funnel
