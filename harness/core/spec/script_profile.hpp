// What the probe saw inside a Python job. All times are in seconds.
#pragma once

#include <algorithm>
#include <compare>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace funnel {

struct CodePlace {
  std::string function;
  std::string file;
  int line = 0;
  auto operator<=>(const CodePlace&) const = default;
};

struct SampledStack {
  // Of the loop: "wait", "step", "stall", "between", "epoch_start" or "epoch_end". A worker's is
  // "fetch". Empty outside a loop.
  std::string phase;
  // The user's own frames, the innermost first.
  std::vector<CodePlace> frames;
  // The library module that was running beneath them, if any.
  std::string inside;
  // As in proc(5): 'R' computes, 'D' waits for I/O, and 'S' waits for anything else. Or '?'.
  char state = 'R';
  auto operator<=>(const SampledStack&) const = default;
};
using StackSeconds = std::map<SampledStack, double>;

// The time in each phase, and counts such as "steps" and "epochs".
using Totals = std::map<std::string, double>;

inline double total_in(const Totals& totals, const std::string& name) {
  const auto found = totals.find(name);
  return found == totals.end() ? 0 : found->second;
}

struct WorkerProfile {
  double batches = 0;
  // Of the latest process in this place, at its first reading and its last.
  double first_private_bytes = 0;
  double private_bytes = 0;
};

// One DataLoader, or several that are made alike for the same loop.
struct LoaderProfile {
  int rank = 0;
  // The FILE:LINE of the loop over it.
  std::string line;
  // Whether gradients were on, as they are not for validation.
  bool gradients = false;
  std::string dataset;
  bool iterable = false;
  int workers = 0;
  bool persistent = false;

  Totals totals;
  // Summed over totals["sized_batches"] batches.
  std::map<std::string, double> field_bytes;
  std::map<int, WorkerProfile> worker_profiles;
  StackSeconds stacks;

  [[nodiscard]] double total(const std::string& name) const { return total_in(totals, name); }
  // A worker's time for one batch.
  [[nodiscard]] double fetch_seconds() const {
    return total("fetch") / std::max(1.0, total("fetches"));
  }
  // Those that made more than a trace of the batches.
  [[nodiscard]] int working_workers() const {
    const double even_share = total("fetches") / std::max(1, workers);
    return static_cast<int>(std::ranges::count_if(worker_profiles, [&](const auto& worker) {
      return worker.second.batches > even_share / 10;
    }));
  }
  [[nodiscard]] double batch_bytes() const {
    double bytes = 0;
    for (const auto& [field, size] : field_bytes) {
      bytes += size;
    }
    return bytes / std::max(1.0, total("sized_batches"));
  }
  // Zero if the dataset makes its own batches.
  [[nodiscard]] double batch_size() const {
    return total("indexes") / std::max(1.0, total("index_batches"));
  }
};

// A phase of a process, or the time before a sample that found it in a function.
struct Span {
  int pid = 0;
  std::optional<int> worker;
  std::string name;
  // By wall_seconds().
  double start = 0;
  double seconds = 0;
  bool is_sample = false;
};

struct ScriptProfile {
  // False if no interpreter ran the probe.
  bool has_reported = false;
  std::map<std::string, LoaderProfile> loaders;
  // What the main processes reported of each loader, period by period. Periods get longer as the
  // job goes on, so that their number is bounded.
  std::vector<std::map<std::string, Totals>> periods;
  std::size_t reports = 0;
  std::size_t reports_per_period = 1;
  StackSeconds outside_loops;
  // The latest, if a trace was asked for.
  std::deque<Span> spans;
  // "unknown_pytorch", "background_loader" or "bad_message".
  std::set<std::string> problems;
};

}  // namespace funnel
