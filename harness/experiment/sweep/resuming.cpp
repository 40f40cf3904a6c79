#include "experiment/sweep/resuming.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "remote/run_state.hpp"
#include "results/file/result_file.hpp"
#include "results/file/resumption.hpp"
#include "targets/pipeline/plugin_host/code_digests.hpp"

namespace funnel {

namespace {

// Of every point, since a sweep may go over back ends or files.
std::string change_of_stages(const Result& stored, const Plan& plan,
                             const std::filesystem::path& file) {
  for (std::size_t index = 0; index < stored.points.size(); ++index) {
    const std::optional<Analysis>& analysis = stored.points[index].analysis;
    if (!analysis) {
      continue;
    }
    const std::vector<StageCost>& ran =
        (analysis->ranks.empty() ? *analysis : analysis->ranks.front()).stages;
    for (const StageSpec& stage : plan.points[index].spec.stages) {
      const auto same = std::ranges::find(ran, stage.name,
                                          [](const StageCost& cost) { return cost.record.name; });
      if (const std::string change =
              same == ran.end() ? "" : change_of_code(same->record.facts, stage, file);
          !change.empty()) {
        return fmt::format("the stage {} is not what was measured: {}", stage.name, change);
      }
    }
  }
  return "";
}

// Only a stage that has run knows its dataset, its device and its library.
std::string change_when_run(const Result& stored, Target& target) {
  const auto point = std::ranges::find_if(
      stored.points, [](const PointResult& one) { return one.analysis.has_value(); });
  if (point == stored.points.end()) {
    return "";
  }
  Progress progress(0, 1);
  progress.start_step("checking what is to be resumed", 0);
  const Assignment moment{.point = static_cast<std::size_t>(point - stored.points.begin()),
                          .most_seconds = 0.01};
  try {
    const auto tick = [&progress](const std::string& activity) { progress.tick(activity); };
    return change_of_work(stored, *point, target.measure({&moment, 1}, tick).front());
  } catch (const Error& error) {
    if (stops_early(error)) {
      throw;
    }
    return fmt::format("a point that it measured now fails ({})", error.attributed());
  }
}

std::string change_since(const Result& stored, const Plan& plan, const Result& planned,
                         const std::filesystem::path& file, Target& target) {
  if (stored.plain_benchmarks) {
    return "it is not a result of Funnel's";
  }
  // The file has digests in place of some settings.
  Result now = planned;
  for (const PlannedPoint& point : plan.points) {
    now.points.push_back({.params = point.params});
  }
  now = as_stored(now);
  if (std::string change = change_of_set_up(stored, now); !change.empty()) {
    return change;
  }
  // As text, since a stored 2.0 comes back as 2.
  const auto name = [](const auto& point) {
    Params params = point.params;
    std::erase_if(params, [](const auto& param) { return remote::names_a_cap(param.first); });
    return params_text(params);
  };
  if (stored.points.size() > plan.points.size() ||
      !std::ranges::equal(stored.points, std::span(now.points).first(stored.points.size()), {},
                          name, name)) {
    return "its points are not those of this sweep, in this order";
  }
  const std::string change = change_of_stages(stored, plan, file);
  return change.empty() ? change_when_run(stored, target) : change;
}

}  // namespace

std::optional<Result> resumable_result(const std::filesystem::path& file, const Plan& plan,
                                       const Result& planned, Target& target) {
  const auto say = [&file](const std::string& text) {
    tell(printable(fmt::format("{}: {}.\n", file.string(), text)));
  };
  if (std::error_code error;
      !std::filesystem::exists(file, error) || std::filesystem::is_empty(file, error)) {
    say("there is nothing to resume, so the sweep starts afresh");
    return std::nullopt;
  }
  Result stored = std::move(load_results({file.string()}).front().result);
  if (const std::string change = change_since(stored, plan, planned, file, target);
      !change.empty()) {
    reject(fmt::format("cannot resume {}: {}. The file is unchanged; another -o starts afresh.",
                       file.string(), change));
  }
  std::size_t measured = 0;
  for (std::size_t index = 0; index < stored.points.size(); ++index) {
    stored.points[index].params = plan.points[index].params;
    stored.points[index].workload = plan.points[index].workload;
    measured += stored.points[index].analysis ? 1 : 0;
  }
  say(fmt::format("resuming, with {} of {} points measured", measured, plan.points.size()));
  return stored;
}

}  // namespace funnel
