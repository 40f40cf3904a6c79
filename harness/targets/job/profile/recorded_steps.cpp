#include "targets/job/profile/recorded_steps.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "targets/trace/trace_reader.hpp"

namespace funnel {

std::map<int, RecordedSteps> recorded_steps_in(const std::filesystem::path& folder) {
  std::map<int, RecordedSteps> by_rank;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() != ".steps") {
      continue;
    }
    const Json note = Json::parse(read_file(entry.path()).value_or(""), nullptr, false);
    if (!note.is_object()) {
      continue;
    }
    RecordedSteps& steps = by_rank[note.at("rank")];
    steps.failure = note.value("failure", "");
    if (!steps.failure.empty()) {
      continue;
    }
    try {
      Trace trace = read_trace(std::filesystem::path(entry.path()).replace_extension(".trace"));
      trace.users_files = note.at("users_files").get<std::vector<std::string>>();
      steps = {note.at("key"), note.at("steps"), note.at("batches_per_step"),
               std::make_shared<const Trace>(std::move(trace))};
    } catch (const Error&) {
      steps.failure = "PyTorch's profiler wrote a trace that cannot be read.";
    }
  }
  return by_rank;
}

std::string no_steps_text(const std::map<int, RecordedSteps>& recorded) {
  const auto failed = std::ranges::find_if(recorded, [](auto& one) { return !one.second.trace; });
  if (!recorded.empty() && failed == recorded.end()) {
    return "Steps were recorded, but they have no GPU work and next to no PyTorch operators. Their "
           "time goes to other code.";
  }
  return "No steps were recorded. " +
         (recorded.empty() ? "That takes a PyTorch loop on the main thread, and 14 of its steps."
                           : failed->second.failure);
}

}  // namespace funnel
