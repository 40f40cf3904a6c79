#pragma once

#include <string>

#include "results/file/field.hpp"
#include "results/result/result.hpp"

namespace funnel {

inline constexpr int kSchemaVersion = 1;

// A Google Benchmark file with one more key, "funnel". docs/reference/results.md describes it.
// It holds no secrets.
std::string result_json(const Result& result);
// Its inverse. Unknown keys and values are ignored.
Result read_funnel_result(const Field& root);

// A Google Benchmark context, for Result::context.
std::string current_context();

}  // namespace funnel
