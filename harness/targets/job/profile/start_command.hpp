// Starts the user's command, with its files protected or not.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "targets/job/profile/protection.hpp"

namespace funnel {

class NotStarted : public Error {
 public:
  NotStarted(const std::string& message, int shell_status)
      : Error(ErrorKind::bad_input, message), shell_status_(shell_status) {}

  // 127 if it was not found, and otherwise 126.
  [[nodiscard]] int shell_status() const { return shell_status_; }

 private:
  int shell_status_;
};

// With these variables added. Without a protection, it really writes its files. Throws NotStarted
// or Unprotected.
pid_t start_command(const std::vector<std::string>& command,
                    std::map<std::string, std::string> variables, SpawnOptions options,
                    Protection* protection);

}  // namespace funnel
