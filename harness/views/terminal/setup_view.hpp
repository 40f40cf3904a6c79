// What a sweep measured, in sentences.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "results/result/result.hpp"

namespace funnel {

// `best` are measured points. The second is empty without a model.
std::string input_text(const Result& result, const std::vector<std::size_t>& best);
// What the loader's stages say that their figures leave out.
std::string loader_caveats_text(const Result& result, const std::vector<std::size_t>& best);
std::string model_text(const Result& result, const std::vector<std::size_t>& best);

// Whether it says that something ran in place of what was expected, and so comes before the answer.
bool is_substitution(const Warning& warning);

std::string repeats_text(const Result& result);
// Empty unless some points were predicted and not run.
std::string predicted_points_text(const Result& result);

// For points that ran out of memory; those with the same advice share it.
std::vector<std::string> memory_texts(const Result& result);

}  // namespace funnel
