// Keeps one start of a command from changing the user's files. tools/protect does the work.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/subprocess.hpp"

namespace funnel {

// The command cannot be run without harm, so another start would fare no better.
class Unprotected : public Error {
 public:
  explicit Unprotected(const std::string& message)
      : Error(ErrorKind::unavailable, message + ", or give --in-place to let it write for real.") {}
};

class Protection {
 public:
  // The command writes the shared folder for real, and does not see the leftovers. If Funnel is
  // killed, that folder is removed, and so is each leftover that is a file or an empty folder.
  explicit Protection(bool allow_network, std::filesystem::path shared_folder = {},
                      std::vector<std::string> leftovers = {})
      : allow_network_(allow_network),
        shared_folder_(std::move(shared_folder)),
        leftovers_(std::move(leftovers)) {}
  ~Protection() { end(); }
  Protection(const Protection&) = delete;
  Protection& operator=(const Protection&) = delete;

  // Those that the command's environment must have.
  void set_variables(std::map<std::string, std::string>& variables) const;
  // As funnel::spawn. Throws Unprotected.
  std::optional<pid_t> spawn(const std::vector<std::string>& command, const SpawnOptions& options);
  // Kills what is left of the command, and drops what it wrote.
  void end();
  // After end(): throws Unprotected if the command was killed for what it was about to do.
  void throw_if_refused() const;

 private:
  bool allow_network_;
  std::filesystem::path shared_folder_;
  std::vector<std::string> leftovers_;
  FileDescriptor socket_;
  std::string refusal_;
};

}  // namespace funnel
