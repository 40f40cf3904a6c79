// Funnel's orders to one start of a script, and the replies of its ranks.
// The other side is python/funnel_bench/probe/trial/control.py.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "core/spec/script_run.hpp"

namespace funnel {

class ControlFolder {
 public:
  ControlFolder(std::filesystem::path folder, const ScriptPlan& plan);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  // The script's output. It is beside the folder, so that the script may write all that is there.
  [[nodiscard]] std::filesystem::path log() const { return folder_.string() + ".log"; }

  void give(const Json& order);
  // To the latest order.
  [[nodiscard]] bool has_all_replies() const;
  [[nodiscard]] std::vector<Json> replies() const;

  // Of the ranks that have come to the loop, and of those that have stopped.
  [[nodiscard]] bool has_begun() const { return !entries("began-").empty(); }
  [[nodiscard]] bool have_all_stopped() const;
  // Why a rank has stopped by itself, or nothing.
  [[nodiscard]] std::string refusal() const;
  // It changes whenever the loop takes a batch.
  [[nodiscard]] std::filesystem::file_time_type progress() const;
  // Has each rank stop at its next batch, whatever it is doing.
  void cancel() const;

 private:
  [[nodiscard]] std::vector<std::filesystem::path> entries(std::string_view prefix) const;

  std::filesystem::path folder_;
  int orders_ = 0;
};

Json order_to_measure(const ScriptPlan& plan);
LoopRecord loop_record(const Json& reply);

}  // namespace funnel
