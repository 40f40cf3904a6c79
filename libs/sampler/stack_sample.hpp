// One look at a process from outside. All times are in seconds.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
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

// The innermost first.
using Frames = std::vector<CodePlace>;

enum class ThreadState : std::uint8_t {
  // Or ready to.
  running,
  // State D of proc(5).
  in_io,
  // On a futex: a lock, a condition or the GIL.
  on_lock,
  on_child,
  // For a time, a descriptor or anything else.
  asleep,
};

struct ThreadSample {
  int tid = 0;
  // The kernel's name for it.
  std::string name;
  ThreadState state = ThreadState::asleep;
  // Since the last sample.
  double cpu_seconds = 0;
  // How long it is since it was last seen to have run.
  double still_seconds = 0;
  // Null if it runs no Python. The same pointer for as long as the thread has not run.
  std::shared_ptr<const Frames> frames;
};

struct ProcessSample {
  int pid = 0;
  // How many of its ancestors are Pythons of the same job.
  int depth = 0;
  // By wall_seconds().
  double time = 0;
  // The length of time that this sample stands for.
  double seconds = 0;
  // Whether Python's garbage collector is at work.
  bool is_collecting = false;
  // Every Python thread, and each other thread that has run since the last sample.
  std::vector<ThreadSample> threads;
};

struct SamplerOutcome {
  // Whether the memory of some Python was not ours to read.
  bool was_refused = false;
  // Such as "3.16".
  std::set<std::string> unknown_versions;
};

}  // namespace funnel
