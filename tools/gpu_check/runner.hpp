// Runs Funnel and PyTorch within one budget, and keeps all that they said.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/command.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "gpu_check/cases.hpp"
#include "gpu_check/judgement.hpp"

namespace funnel::gpu_check {

struct Programs {
  std::filesystem::path funnel;
  std::string python;
  std::filesystem::path pytorch_script;
};

class Runner {
 public:
  Runner(Programs programs, double budget_seconds);

  // Its results are the sweep's points.
  Run run_funnel(const Case& one);
  // Its one result is the JSON that the command printed, if any.
  Run run_for_json(const std::string& name, const std::vector<std::string>& command);
  // Its one result is the JSON of `funnel watch -- COMMAND`, if that saved any.
  Run run_watched(const std::string& name, const std::vector<std::string>& command);
  // Its one result is the point of `funnel run -- COMMAND`, if that printed any.
  Run run_script(const std::string& name, const std::vector<std::string>& command);
  // It has no results.
  [[nodiscard]] Run run_plainly(const std::vector<std::string>& command) const;
  // Writes the config. The command holds until this or run_funnel is next called.
  std::vector<std::string> command_for(const Case& one);
  [[nodiscard]] const Programs& programs() const { return programs_; }
  [[nodiscard]] std::string result_file() const { return scratch_.path() / "result.json"; }
  // Its results answer the requests in order, as far as it got.
  Run run_pytorch(const std::vector<Json>& requests);

  // [{name, seconds, status, errors, result}]
  [[nodiscard]] const Json& log() const { return log_; }
  [[nodiscard]] const std::vector<std::string>& libraries() const { return libraries_; }
  // Of Funnel's warnings about the GPU, the first of each kind.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  void record(const std::string& name, double started, const Finished& finished,
              const Json& result);
  void note_library(const Json& holder);

  Programs programs_;
  double deadline_;
  TemporaryFolder scratch_{"funnel-gpu-check-"};
  Json log_ = Json::array();
  std::map<std::string, std::string> warnings_by_id_;
  std::vector<std::string> libraries_;
};

}  // namespace funnel::gpu_check
