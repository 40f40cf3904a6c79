// The files that -o and --trace name. Those that were not asked for are not saved.
#pragma once

#include <optional>
#include <string>

#include "base/output_file.hpp"
#include "commands/watch/command.hpp"
#include "targets/job/watch/recording.hpp"

namespace funnel::watch {

class Outputs {
 public:
  // Rejects those that may not be written.
  explicit Outputs(const WatchOptions& options);

  void save(const std::string& json);
  void save_trace(const Recording& recording);

 private:
  std::optional<OutputFile> output_;
  std::optional<OutputFile> trace_;
};

}  // namespace funnel::watch
