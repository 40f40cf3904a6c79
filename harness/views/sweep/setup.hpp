// What a sweep measured, in sentences.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "results/result/result.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// `best` are measured points, and `files` is the number that were pooled.
Section setup_section(const Result& result, const std::vector<std::size_t>& best,
                      std::size_t files);
// With what ran in place of the expected, and whether the sweep was stopped. A report says those
// once for all its results.
Section setup_with_cautions(const Result& result, const std::vector<std::size_t>& best);

// Whether it says that something ran in place of what was expected, and so comes before the answer.
bool is_substitution(const Warning& warning);

}  // namespace funnel::reporting
