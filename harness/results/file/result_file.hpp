#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "results/result/result.hpp"

namespace funnel {

struct StoredResult {
  std::string file;
  Result result;
  // Whether the command line gave it its label.
  bool relabelled = false;
};

// A result of this or any earlier Funnel, or a plain Google Benchmark file. Rejects anything else
// with the file and the cause.
StoredResult result_from(const Json& document, const std::string& file);

// Each argument is FILE, or LABEL=FILE to give the result another label. A file without a label
// gets its own name for one.
std::vector<StoredResult> load_results(const std::vector<std::string>& arguments);

}  // namespace funnel
