#include "targets/pipeline/ranks/outline.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "results/result/result.hpp"

namespace funnel {

Outline outline_of(const Plan& plan) {
  Outline outline;
  for (const PlannedPoint& point : plan.points) {
    Params axes = point.params;
    std::erase_if(axes,
                  [](const auto& param) { return param.first.find('.') != std::string::npos; });
    PointOutline& own = outline.emplace_back();
    own.axes = params_text(axes);
    for (const StageSpec& stage : point.spec.stages) {
      own.stages += fmt::format("{}{} ({}, {})", own.stages.empty() ? "" : " → ", stage.name,
                                stage.backend, counted(stage.workers, "worker"));
      for (const auto& [key, value] : stage.params) {
        own.parameters[stage.name + "." + key] = to_text(value);
      }
    }
  }
  return outline;
}

std::optional<Warning> compare_outlines(const Outline& first, const Outline& other,
                                        const std::string& who) {
  const auto require_same = [&who](const std::string& wanted, const std::string& found) {
    if (wanted != found && !wanted.empty() && !found.empty()) {
      reject(
          fmt::format("{} would run {} where rank 0 would run {}. Give all ranks the same config, "
                      "plugins and kind of GPU.",
                      who, found, wanted));
    }
  };
  require_same(counted(static_cast<double>(first.size()), "point"),
               counted(static_cast<double>(other.size()), "point"));
  std::optional<Warning> warning;
  for (std::size_t point = 0; point < first.size(); ++point) {
    require_same(first[point].axes, other[point].axes);
    require_same(first[point].stages, other[point].stages);
    for (const auto& [key, value] : other[point].parameters) {
      const auto wanted = first[point].parameters.find(key);
      if (!warning && wanted != first[point].parameters.end() && wanted->second != value) {
        warning = {"ranks_configs_differ",
                   fmt::format("{} is {} for {}, and {} for rank 0, whose config the result holds.",
                               key, value, who, wanted->second)};
      }
    }
  }
  return warning;
}

}  // namespace funnel
