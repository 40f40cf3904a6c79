// A running child process, seen from its supervisor.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "core/spec/notes.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"
#include "targets/pipeline/process/channel.hpp"
#include "targets/pipeline/process/memory_guard.hpp"

namespace funnel {

// Called a few times a second during a wait, and once more if the child dies, with what a plugin is
// showing as its progress.
using Tick = std::function<void(const std::string& activity)>;

// What an MPI rank adds to running a child. All are unset in a plain run.
struct RankHooks {
  // In place of this process's own.
  std::optional<std::vector<std::string>> environment;
  int ranks_on_host = 1;
  // Called a few times a second.
  std::function<void()> pulse;
  // Takes the child's votes to a meeting of all ranks, and gives theirs.
  std::function<std::uint8_t(std::uint8_t)> meet;
};

class Child {
 public:
  Child(const std::filesystem::path& program, const RankHooks& hooks);
  // Kills it, and whatever it started.
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Throws an Error of kind crashed if it dies, or one of a plugin's calls outlasts the timeout. It
  // is then of no more use.
  Message ask(const Message& request, double timeout_seconds, const Tick& tick);

 private:
  [[nodiscard]] bool has_exited() const;
  // Returns its wait status.
  int kill_and_reap();

  const RankHooks* hooks_;
  std::set<pid_t> earlier_sessions_;
  FileDescriptor socket_;
  ActivityBoard* board_ = nullptr;
  pid_t pid_ = 0;
  std::uint64_t oom_kills_ = 0;
  MemoryGuard memory_;
};

// Of this process, and of all that it has started.
Traffic traffic_so_far();

}  // namespace funnel
