#pragma once

#include <optional>
#include <string>
#include <vector>

namespace funnel {

struct CompareOptions {
  std::vector<std::string> files;
  std::vector<std::string> prices;
  std::optional<std::string> fail_if_slower;
  bool json = false;
};
int compare_command(const CompareOptions& options);

}  // namespace funnel
