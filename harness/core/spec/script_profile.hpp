// What the probe and the sampler saw of a Python job. All times are in seconds.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/spec/stack_sample.hpp"

namespace funnel {

enum class Activity : std::uint8_t {
  // By itself, or through a library's own threads.
  computing,
  in_io,
  // For a time or the network.
  waiting,
  // The same, and for long, as a thread that only keeps watch does.
  dormant,
  // For another thread or process.
  blocked,
  // An event loop with nothing to do.
  idle,
};

// What a stack's frames give away.
enum StackTag : std::uint16_t {
  kInLoader = 1U << 0U,
  kInSampler = 1U << 1U,
  kInSerialGenerator = 1U << 2U,
  kCompiling = 1U << 3U,
  kCollectingGarbage = 1U << 4U,
  kInCollective = 1U << 5U,
  kInEventLoopHandler = 1U << 6U,
  kJoining = 1U << 7U,
  // The work is a library's own threads', and not this one's.
  kInNativeThreads = 1U << 8U,
  // The first frame is a library's, since the user's own say little.
  kNamesLibrary = 1U << 9U,
  // Of a loader's worker process.
  kInWorker = 1U << 10U,
};

struct SampledStack {
  // Of a loop's thread: one of kLoopPhases. A worker's is "fetch". Otherwise empty.
  std::string phase;
  // The user's own frames.
  Frames frames;
  // The library module that was running beneath them, if any.
  std::string inside;
  Activity activity = Activity::computing;
  unsigned tags = 0;
  // Empty for a process's main thread.
  std::string thread;
  int depth = 0;

  [[nodiscard]] bool has(StackTag tag) const { return (tags & tag) != 0; }
  void tag_if(bool is_such, StackTag tag) { tags |= is_such ? unsigned{tag} : 0U; }
  auto operator<=>(const SampledStack&) const = default;
};

// Stands for the functions that had too little time to be kept apart.
inline constexpr const char* kOtherFunctions = "<others>";

struct SampledTime {
  double seconds = 0;
  double cpu = 0;
  // The sum of seconds × wall_seconds(), which tells early from late.
  double moment = 0;

  SampledTime& operator+=(const SampledTime& other) {
    seconds += other.seconds;
    cpu += other.cpu;
    moment += other.moment;
    return *this;
  }
};
using StackTimes = std::map<SampledStack, SampledTime>;

// "arrival" is all up to the end of a loop's warm-up.
inline constexpr std::array kLoopPhases{"wait",      "step",    "stall",  "epoch_start",
                                        "epoch_end", "between", "arrival"};

// The time in each phase, and counts such as "steps" and "epochs".
using Totals = std::map<std::string, double>;

inline double total_in(const Totals& totals, const std::string& name) {
  const auto found = totals.find(name);
  return found == totals.end() ? 0 : found->second;
}

struct WorkerMemory {
  // What it shares with no other process, and all that is not a file's.
  double private_bytes = 0;
  double anonymous_bytes = 0;
};

struct WorkerProfile {
  double batches = 0;
  // Of the latest process in this place: readings from its start to its end, evenly thinned.
  int pid = 0;
  std::vector<WorkerMemory> memory;
};

// One source of steps, or several that are made alike for the same loop.
struct LoaderProfile {
  int rank = 0;
  std::string framework;
  // "loader", or for a loop with none: "marked", "optimizer" or "model".
  std::string steps_from = "loader";
  // Loops with the same one take turns on one thread.
  std::string runner = "main";
  // The FILE:LINE of the loop.
  std::string line;
  // Whether gradients were on, as they are not for validation.
  bool gradients = true;
  bool is_pytorch_loader = false;
  std::string dataset;
  bool iterable = false;
  int workers = 0;
  bool persistent = false;

  // By wall_seconds(), without the warm-up.
  double first = 0;
  double last = 0;
  // The same for the start of its warm-up.
  double arrived = 0;
  Totals totals;
  // Summed over totals["sized_batches"] batches.
  std::map<std::string, double> field_bytes;
  std::map<int, WorkerProfile> worker_profiles;
  // Of the loop's thread, and of the workers.
  StackTimes stacks;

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
  // Zero if it is unknown.
  [[nodiscard]] double batch_size() const {
    return total("items") / std::max(1.0, total("timed_steps"));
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
  // Whether a probe had anything to say, and whether a Python was sampled.
  bool has_reported = false;
  bool has_samples = false;
  SamplerOutcome sampler;
  std::map<std::string, LoaderProfile> loaders;
  // Each loader's totals, period by period. Periods get longer as the job goes on, so that their
  // number is bounded.
  std::vector<std::map<std::string, Totals>> periods;
  // All other threads and processes while a loop ran, and all at other times.
  StackTimes beside_loops;
  StackTimes outside_loops;
  // The latest, if a trace was asked for.
  std::deque<Span> spans;
  // The packages that the probe adapted, and those that were not as it expects.
  std::set<std::string> adapted;
  std::set<std::string> problems;
  bool has_lost_messages = false;
  // Settings for debugging that were in force, as the user writes them.
  std::set<std::string> debug_settings;
};

}  // namespace funnel
