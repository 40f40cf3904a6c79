// One try of a plugin, for `funnel plugin check`. It runs in the child, and nothing in it is timed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/spec/point_spec.hpp"

namespace funnel {

struct Trial {
  // One lane, whose last stage is on trial. One before it only puts the input on a device.
  PointSpec point;
  // For a stage that takes encoded bytes, in place of generated photos.
  std::vector<std::string> files;
  bool watch_memory = true;
};

// Bytes that are not as they should be.
struct Damage {
  std::uint64_t bytes = 0;
  std::uint64_t first_offset = 0;
  std::uint64_t buffer_bytes = 0;
};

struct Leak {
  double bytes = 0;
  double calls = 0;
};

struct Observations {
  std::uint64_t calls = 0;
  std::uint64_t skipped = 0;
  std::string skip_reason;
  std::optional<Damage> changed_input;
  std::optional<Damage> unwritten;
  std::optional<Damage> overrun;
  // A mistake in the output's shape that its declaration allows.
  std::optional<std::string> wrong_shape;
  std::optional<Leak> leak;
  // Why each could not be looked at.
  std::optional<std::string> input_unseen;
  std::optional<std::string> output_unseen;
  std::optional<std::string> memory_unseen;
};

// Shown as the child's progress, so that a crash or a hang can be placed.
inline constexpr const char* kSettingUp = "open, create or describe_dataset";
inline constexpr const char* kProcessing = "process, or a hook before it";
inline constexpr const char* kNamingItems = "item_name";
inline constexpr const char* kTearingDown = "destroy or close";

// Throws what the stage throws.
Observations run_trial(const Trial& trial);

}  // namespace funnel
