#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "spec/dataset_profile.hpp"

namespace funnel {

// Reads the text of kProfileFact. Lines that it does not know are passed over.
DatasetProfile read_profile_fact(const std::string& text,
                                 const std::function<std::string(std::uint64_t)>& name_of_item);

}  // namespace funnel
