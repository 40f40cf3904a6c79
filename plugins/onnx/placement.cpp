#include "placement.hpp"

#include <algorithm>
#include <map>

#include "base/json.hpp"

namespace funnel::onnx {

Placement placement_in(const std::string& profile) {
  constexpr std::string_view kSuffix = "_kernel_time";
  // A node in a loop has an event for each turn.
  std::map<std::string, bool> is_on_cpu;
  std::map<std::string, double> microseconds;
  for (const Json& event : Json::parse(profile)) {
    std::string name = event.value("name", "");
    if (event.value("cat", "") == "Node" && name.ends_with(kSuffix)) {
      const Json& details = event.at("args");
      name.replace(name.size() - kSuffix.size(), kSuffix.size(),
                   " (" + details.value("op_name", "") + ")");
      is_on_cpu[name] = details.value("provider", "") == "CPUExecutionProvider";
      microseconds[name] += event.value("dur", 0.0);
    }
  }
  Placement placement{is_on_cpu.size()};
  for (const auto& [name, on_cpu] : is_on_cpu) {
    if (on_cpu) {
      placement.on_cpu.push_back(name);
    }
  }
  std::ranges::stable_sort(placement.on_cpu, std::greater{},
                           [&](const std::string& name) { return microseconds[name]; });
  return placement;
}

}  // namespace funnel::onnx
