// What funnel watch saves, and what it prints before its verdict.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/terminal.hpp"
#include "experiment/diagnosis/diagnosis.hpp"
#include "targets/job/watch/candidates.hpp"
#include "targets/job/watch/job.hpp"

namespace funnel::watch {

inline constexpr int kWatchSchemaVersion = 1;

// One run of --threads.
struct ThreadRun {
  int threads = 0;
  JobEnd end;
  // Whether --duration ended it. Only its loop can then tell its speed.
  bool was_cut = false;
  std::optional<double> steps_per_second;
};

std::string live_heading();
std::string live_line(const Period& period);

std::string candidates_text(std::span<const Candidate> candidates, const Style& style);

std::string watch_json(const Recording& recording, const Diagnosis& diagnosis,
                       std::optional<int> exit_status, std::span<const ThreadRun> runs);
// In the Trace Event Format, which Perfetto opens.
std::string trace_json(const Recording& recording);
std::string candidates_json(std::span<const Candidate> candidates);

}  // namespace funnel::watch
