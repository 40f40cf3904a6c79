// Turns what Funnel and PyTorch reported into rows of the table. Pure functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "gpu_check/cases.hpp"

namespace funnel::gpu_check {

inline constexpr double kTargetRatio = 0.95;
// Funnel's exit status, and the PyTorch script's, when hardware or a library is missing.
inline constexpr int kUnavailable = 3;
inline constexpr const char* kOutOfTime = "The time was up. --budget allows more.";

// What one program did.
struct Run {
  // None if time ran out.
  std::optional<int> status;
  std::string complaint;
  std::vector<Json> results;
};

enum class Outcome : std::uint8_t { passed, failed, skipped, not_run };

struct Row {
  std::string name;
  Outcome outcome = Outcome::failed;
  std::string note;
  std::string measured;
  std::string reference;
  std::optional<double> ratio;
};

std::vector<Json> gpu_stages(const Json& point);

// The row for a run of Funnel that gave no figures for some point. None if all went well.
std::optional<Row> trouble_with(const Case& one, const Run& run);

// For self-checks and configs: every point ran, and the GPU's stages checked themselves.
Row judge_sweep(const Case& one, const Run& run);

// These two take a point of a copy and then a computation.
std::int64_t repeats_to_match_the_copy(const Json& point);
Row judge_overlap(const std::string& name, const Json& point);

// The row for a point of one stage, with Funnel's rate and no verdict yet. Its name has the value
// of each axis that was given as a list.
Row funnel_row(const Case& one, const Json& point);
// The same work, as the PyTorch script takes it.
Json pytorch_request(const Case& one, const Json& point);
Row judge_against_pytorch(Row row, const Json& point, const Json& answer);
// Where the script gave no answer. That skips the row only if PyTorch is missing and not needed.
Row judge_without_answer(Row row, const Run& pytorch, bool needs_pytorch);

}  // namespace funnel::gpu_check
