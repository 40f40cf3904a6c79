// What changed between two results of the user's own script.
#pragma once

#include <string>
#include <vector>

#include "experiment/compare/side.hpp"

namespace funnel {

// The file or module that its command runs: "src/train.py".
std::string script_of(const Result& result);
// "train.py" and "/home/me/train.py" are one script, but "a/train.py" and "b/train.py" are two.
bool is_same_script(const Result& one, const Result& other);

// Whether both have a digest of the user's code, and they differ.
bool was_edited(const Result& before, const Result& after);

// These give sentences. The first is of the code, the arguments and the dataset, and the second of
// the settings and costs at two measured points.
std::vector<std::string> script_changes(const Result& before, const Result& after);
std::vector<std::string> point_changes(const PooledPoint& before, const PooledPoint& after);

}  // namespace funnel
