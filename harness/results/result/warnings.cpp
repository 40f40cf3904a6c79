#include "results/result/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace funnel {

namespace {

Warning skipped_warning(const std::vector<SkippedItem>& skipped) {
  constexpr std::size_t kMostNamed = 5;
  std::string message = fmt::format(
      "{} skipped and left out of the rates:",
      skipped.size() == 1 ? "1 item was" : fmt::format("{} items were", skipped.size()));
  for (std::size_t index = 0; index < std::min(skipped.size(), kMostNamed); ++index) {
    message += fmt::format("\n{}: {}", skipped[index].path, skipped[index].reason);
  }
  if (skipped.size() > kMostNamed) {
    message += "\nThe result's dataset.skipped lists the rest.";
  }
  return {kItemsSkipped, message};
}

// Only points with as many threads are set against each other, since busy cores slow each other.
std::optional<Warning> drift_warning(const Result& result) {
  constexpr double kNotableDrift = 1.15;
  std::map<int, std::vector<const PointResult*>> by_threads;
  for (const PointResult& point : result.points) {
    if (point.analysis && point.analysis->measured.reference_seconds &&
        point.analysis->bottleneck.resource == "cpu") {
      by_threads[point.analysis->workers()].push_back(&point);
    }
  }
  const auto seconds = [](const PointResult* point) {
    return *point->analysis->measured.reference_seconds;
  };
  for (const auto& [workers, points] : by_threads) {
    const auto [fastest, slowest] = std::ranges::minmax(points, {}, seconds);
    if (const double drift = seconds(slowest) / seconds(fastest); drift > kNotableDrift) {
      return Warning{
          kSpeedDrifted,
          fmt::format("The machine itself ran {:.0f}% faster during {} than during {}, so a "
                      "difference between points may be drift. --repeat 5 evens it out.",
                      (drift - 1) * 100, point_text(fastest->params, result),
                      point_text(slowest->params, result))};
    }
  }
  return std::nullopt;
}

}  // namespace

void warn_once(Result& result, const Warning& warning) {
  if (std::ranges::count(result.run_warnings, warning) == 0) {
    result.run_warnings.push_back(warning);
  }
}

std::vector<Warning> run_warnings_of(const Result& result) {
  std::vector<Warning> warnings = result.run_warnings;
  if (!result.dataset.skipped.empty()) {
    warnings.push_back(skipped_warning(result.dataset.skipped));
  }
  if (const std::optional<Warning> drift = drift_warning(result)) {
    warnings.push_back(*drift);
  }
  return warnings;
}

std::vector<Warning> warnings_of(const Result& result) {
  std::vector<Warning> warnings = run_warnings_of(result);
  struct Raised {
    std::string message;
    std::size_t first_point = 0;
    std::set<std::size_t> points;
  };
  std::map<std::string, Raised> by_id;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    if (const std::optional<Analysis>& analysis = result.points[index].analysis) {
      for (const Warning& warning : analysis->warnings) {
        by_id.try_emplace(warning.id, Raised{warning.message, index})
            .first->second.points.insert(index);
      }
    }
  }
  for (const auto& [id, raised] : by_id) {
    const std::string first = point_text(result.points[raised.first_point].params, result);
    std::string where;
    if (result.points.size() > 1) {
      where = raised.points.size() == 1
                  ? fmt::format(" (At {}.)", first)
                  : fmt::format(" (At {} of {} points, first at {}.)", raised.points.size(),
                                result.points.size(), first);
    }
    warnings.push_back({id, raised.message + where});
  }
  return warnings;
}

}  // namespace funnel
