// A script that Funnel starts in order to stop it early, with all the processes that it starts.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/spec/script_run.hpp"
#include "targets/job/profile/protection.hpp"

namespace funnel {

// It has a session of its own, so that Ctrl-C does not set off a handler that saves a checkpoint.
class ScriptProcess {
 public:
  // Its output goes to the log, whose folder it may write. Throws NotStarted.
  ScriptProcess(const ScriptPlan& plan, const std::map<std::string, std::string>& variables,
                const std::filesystem::path& log);
  ~ScriptProcess();
  ScriptProcess(const ScriptProcess&) = delete;
  ScriptProcess& operator=(const ScriptProcess&) = delete;

  // As a shell gives it, once the command has ended.
  std::optional<int> exit_status();
  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] std::vector<int> pids() const;
  // Kills what is left. In place, it first waits until no file is being written. Throws
  // Unprotected.
  void end();
  // Writes the end of its log to the terminal, without the secrets that Funnel can recognise, and
  // gives it. Others may be left, so it must never go into an error, which is stored. The config is
  // as for output_without_secrets.
  std::string show_last_output(const std::string& whose = "script",
                               const std::string& config = "") const;

 private:
  [[nodiscard]] std::optional<std::string> file_being_written() const;
  void await_files() const;
  void kill_all();

  std::vector<std::string> command_;
  std::filesystem::path log_;
  // This process may have had children before, such as the tee of a shell's >(...).
  std::set<int> earlier_children_;
  std::optional<Protection> protection_;
  int pid_ = 0;
  std::optional<int> status_;
};

}  // namespace funnel
