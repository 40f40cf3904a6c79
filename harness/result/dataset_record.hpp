// What a result keeps of the dataset's description.
#pragma once

#include <cstddef>

#include "result/result.hpp"
#include "spec/measurement.hpp"
#include "util/json_fwd.hpp"

namespace funnel {

// Keeps the first description, and the first times of its items.
void record_dataset(Result& result, std::size_t point, const Measurement& measurement);

// Null if the source gave no profile.
Json profile_json(const DatasetSummary& dataset);
Json item_times_json(const ItemSurvey& survey, std::size_t point);

}  // namespace funnel
