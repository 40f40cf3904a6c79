// From a stored document back to a Result. Unknown keys and values are passed over.
#pragma once

#include "result/result.hpp"
#include "stored/field.hpp"

namespace funnel {

// The inverse of result_json.
Result read_funnel_result(const Field& root);
PointResult read_point(const Field& point);
std::vector<Warning> read_warnings(const Field& warnings);
Advice read_advice(const Field& funnel);
ItemSurvey read_item_times(const Field& field);
// With the item times.
void read_profile(const Field& funnel, DatasetSummary& dataset);

// Each benchmark becomes a point with a rate, and no stages or limits.
Result read_plain_benchmarks(const Field& root);

}  // namespace funnel
