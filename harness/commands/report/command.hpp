#pragma once

#include <optional>
#include <string>
#include <vector>

namespace funnel {

struct ReportOptions {
  std::vector<std::string> files;
  std::optional<std::string> output;
  std::vector<std::string> prices;
  bool json = false;
};
int report_command(const ReportOptions& options);

}  // namespace funnel
