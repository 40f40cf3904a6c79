// Makes one worker's calls, and looks at what they do to their buffers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "targets/pipeline/engine/stage_runner.hpp"
#include "targets/pipeline/plugin_check/trial.hpp"

namespace funnel {

// Use it on the worker's thread.
class Examiner {
 public:
  explicit Examiner(const Worker& worker);

  // Calls the stage with this item a few times.
  void examine(const Packet& item);
  // Makes as many calls again as it has made so far.
  void double_calls(std::span<const Packet> items);

  [[nodiscard]] const Observations& seen() const { return seen_; }

 private:
  // The stage's output, unless it skips the item.
  std::optional<Packet> call(const Packet& item, const funnel_buffer* slot = nullptr);
  void examine_shape(const Packet& item, const funnel_buffer& output);
  void examine_writes(const Packet& item, const funnel_buffer& first_output);

  Instance* instance_;
  Instance* upload_;
  Scratch scratch_;
  Scratch upload_scratch_;
  Observations seen_;
};

}  // namespace funnel
