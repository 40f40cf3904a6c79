// The parts of a result file. schemas/result.schema.json lists the same keys for other programs.
#pragma once

#include "results/file/keys.hpp"
#include "results/result/result.hpp"

namespace funnel {

void warning_keys(Keys& keys, Warning& warning);
// The result's ranks must already be known.
void point_keys(Keys& keys, PointResult& point, const Result& result);
void dataset_keys(Keys& keys, DatasetSummary& dataset);
void item_times_keys(Keys& keys, ItemSurvey& survey, std::size_t& point);
void advice_keys(Keys& keys, Advice& advice, bool of_script);

}  // namespace funnel
