#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "results/result/result.hpp"

namespace funnel {

// An argument that is FILE or LABEL=FILE.
struct LabelledFile {
  std::string label;
  std::string file;
};
LabelledFile labelled_file(const std::string& argument);

struct StoredResult {
  std::string file;
  Result result;
  // Whether the command line gave it its label.
  bool relabelled = false;
};

// A result of this or any earlier Funnel, or a plain Google Benchmark file. Rejects anything else
// with the file and the cause. Secrets that an earlier Funnel stored are left out.
StoredResult result_from(Json document, const std::string& file);

// As it would be read back, with its secrets hidden, to set it against a stored one.
Result as_stored(const Result& result);

// Each argument is FILE, or LABEL=FILE to give the result another label. A file without a label
// gets its own name for one.
std::vector<StoredResult> load_results(const std::vector<std::string>& arguments);

}  // namespace funnel
