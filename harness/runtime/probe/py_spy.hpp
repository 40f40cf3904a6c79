// The functions of a Python that is running already, and so has no probe, as py-spy samples them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "core/spec/script_profile.hpp"

namespace funnel {

class PySpy {
 public:
  // It only reads the job's memory, and never pauses it.
  PySpy(int job, double most_seconds);
  ~PySpy() { stop(); }
  PySpy(const PySpy&) = delete;
  PySpy& operator=(const PySpy&) = delete;

  // Nullopt if there are no samples. failure() then says why.
  std::optional<ScriptProfile> finish();
  [[nodiscard]] std::string failure() const;

 private:
  void stop();

  TemporaryFolder folder_{"funnel-py-spy-"};
  std::optional<int> pid_;
  bool is_installed_ = false;
};

// From py-spy's raw format, with threads, idle samples and whole file names.
ScriptProfile profile_from_py_spy(std::string_view raw);

}  // namespace funnel
