#pragma once

#include <optional>
#include <string>
#include <vector>

namespace funnel {

struct PrepareOptions {
  std::string source;
  std::string destination;
  std::optional<std::string> size;
  std::optional<std::string> format;
  std::optional<std::string> limit;
  std::optional<std::string> quality;
  std::optional<std::string> shard_size;
  std::optional<std::string> threads;
  std::optional<std::string> masks;
  std::optional<std::string> unscaled;
  std::vector<std::string> set;
  bool no_default_masks = false;
  bool baseline = false;
  bool json = false;
};
// Replaces this process with funnel-prepare.
int prepare_command(const PrepareOptions& options);

}  // namespace funnel
