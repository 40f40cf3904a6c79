// Runs another program to its end, or to a deadline.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace funnel {

struct Finished {
  // As a shell gives it: 127 if it could not start, and 128 + a signal. None if it was stopped at
  // the deadline, or was not started because that had passed.
  std::optional<int> status;
  std::string output;
  std::string errors;

  // The last line of errors, or else the status.
  [[nodiscard]] std::string complaint() const;
};

// The program is looked for on the PATH, and the deadline is a reading of wall_seconds(). Throws an
// Error of kind interrupted after a signal to stop.
Finished run_until(double deadline, const std::vector<std::string>& command,
                   const std::string& input = {});

}  // namespace funnel
