#pragma once

#include <optional>
#include <string>

#include "targets/job/boost/tally.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// Why no item has run fast.
std::string why_not_boosted(const BoostTally& tally);

Section boost_document(const BoostTally& tally, bool scaled);
std::string boost_json(const BoostTally& tally, bool scaled, std::optional<int> exit_status);

}  // namespace funnel::reporting
