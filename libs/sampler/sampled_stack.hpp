// A thread's sample, reduced to what means something to the job's author.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "sampler/stack_sample.hpp"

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
  kInServer = 1U << 6U,
  kJoining = 1U << 7U,
  // The work is a library's own threads', and not this one's.
  kInNativeThreads = 1U << 8U,
  // The first frame is a library's, since the user's own say little.
  kNamesLibrary = 1U << 9U,
  // Of a loader's worker process.
  kInWorker = 1U << 10U,
  // In the user's code, as the python stage times it.
  kInStageCall = 1U << 11U,
  kOnEventLoop = 1U << 12U,
  kAwaitingChild = 1U << 13U,
  kInHttpClient = 1U << 14U,
};

struct SampledStack {
  // Of a loop's thread: one of its phases. A worker's is "fetch". Otherwise empty.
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

}  // namespace funnel
