#include "views/terminal/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "results/result/warnings.hpp"
#include "views/terminal/funnel_view.hpp"
#include "views/terminal/grid_view.hpp"
#include "views/terminal/model_view.hpp"
#include "views/terminal/network_view.hpp"
#include "views/terminal/ranks_view.hpp"
#include "views/terminal/script_view.hpp"
#include "views/terminal/setup_view.hpp"
#include "views/terminal/verdict_view.hpp"

namespace funnel {

namespace {

std::string substitution_lines(const Result& result, const Style& style) {
  std::string text;
  for (const Warning& warning : result.run_warnings) {
    text += is_substitution(warning) ? style.caution(wrapped(warning.message)) : "";
  }
  return text;
}

std::string memory_lines(const Result& result, const Style& style) {
  std::string text;
  for (const std::string& advice : memory_texts(result)) {
    text += style.caution(wrapped(advice));
  }
  return text;
}

std::string paragraph(const std::string& text) { return text.empty() ? "" : '\n' + text; }

std::string heading_of(const PointResult& point, const Result& result) {
  return params_text(distinguishing(point.workload, result));
}

std::string answer(const PointResult& point, const Result& result, const Style& style) {
  const Analysis& analysis = *point.analysis;
  const auto rivals = std::ranges::count(result.points, point.workload, &PointResult::workload);
  std::string text = verdict_line(point, result, style);
  for (const std::string& sentence :
       {part_text(analysis), best_text(point, rivals == 1), units_text(analysis),
        doubt_text(point, result), prediction_text(analysis), pace_text(analysis, result),
        efficiency_text(analysis), remedy_text(point, result)}) {
    text += sentence.empty() ? "" : wrapped(sentence);
  }
  const std::string whose = explained_rank_text(analysis, result);
  return text + paragraph(ranks_view(analysis, result, style)) + '\n' +
         (whose.empty() ? "" : wrapped(whose, 2)) + funnel_view(analysis, style) +
         paragraph(parts_view(analysis, style)) + paragraph(what_ran_view(analysis)) +
         (analysis.script ? script_text(*analysis.script, style) : "");
}

// With many workloads, one line per stage that is ever the slowest.
std::string overview(const Result& result, const std::vector<std::size_t>& best,
                     const Style& style) {
  std::map<std::string, std::size_t> counts;
  for (const std::size_t point : best) {
    ++counts[slowest_text(*result.points[point].analysis)];
  }
  std::vector<std::pair<std::string, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
  std::string text;
  for (const auto& [slowest, count] : ranked) {
    text += wrapped(
        fmt::format("Slowest stage in {} of {} workloads: {}.", count, best.size(), slowest));
  }
  return style.bold(text) + "The workload with the lowest rate follows; the table has them all.\n";
}

}  // namespace

std::string setup_lines(const Result& result, const std::vector<std::size_t>& best,
                        const Style& style) {
  const std::string model = model_text(result, best);
  const std::string caveats = loader_caveats_text(result, best);
  std::string text = wrapped(input_text(result, best)) + (caveats.empty() ? "" : wrapped(caveats)) +
                     (result.ranks.empty() ? "" : wrapped(launch_text(result))) +
                     (model.empty() ? "" : wrapped(model)) + substitution_lines(result, style);
  if (!result.complete) {
    text += style.caution(wrapped(stopped_text(result)));
  } else if (result.repeat > 1) {
    text += wrapped(repeats_text(result));
  }
  text += result.traffic.requests > 0 ? wrapped(traffic_text(result.traffic)) : "";
  const std::string predicted = predicted_points_text(result);
  return text + (predicted.empty() ? "" : wrapped(predicted));
}

std::string verdict_line(const PointResult& point, const Result& result, const Style& style) {
  const std::string heading = heading_of(point, result);
  const std::string wait = gpu_wait_text(*point.analysis);
  return style.bold(
      wrapped(fmt::format("Slowest stage{}: {}.{}", heading.empty() ? "" : " at " + heading,
                          slowest_text(*point.analysis), wait.empty() ? "" : " " + wait)));
}

std::string summary(const Result& result, const Style& style) {
  constexpr std::size_t kMostInFull = 3;
  std::vector<std::size_t> best = best_by_workload(result);
  if (best.empty()) {
    return substitution_lines(result, style) + style.alert("No point could be measured.\n") +
           memory_lines(result, style);
  }
  std::string text = setup_lines(result, best, style);
  if (best.size() > kMostInFull) {
    text += '\n' + overview(result, best, style);
    best = {lowest_rate_among(best, result)};
  }
  // Workloads that read the same way share one note, after the last of them.
  const auto observed = [&](std::size_t place) {
    return result.points[best[place]].analysis->stages.front().cache_observed;
  };
  for (std::size_t place = 0; place < best.size(); ++place) {
    const PointResult& point = result.points[best[place]];
    text += '\n' + answer(point, result, style);
    const std::string cache = cache_text(*point.analysis, result);
    if (!cache.empty() && (place + 1 == best.size() || observed(place) != observed(place + 1))) {
      text += '\n' + wrapped(cache, 2);
    }
  }
  for (const std::string& view :
       {memory_lines(result, style), result.points.size() > 1 ? grid_view(result, style) : "",
        latency_view(result, style), device_rates_view(result, style),
        speed_up_view(result, style)}) {
    text += paragraph(view);
  }
  return text;
}

std::string problems(const Result& result, const Style& style, bool after_summary) {
  std::map<std::string, std::vector<const PointResult*>> failures;
  for (const PointResult& point : result.points) {
    if (point.failure) {
      failures[point.failure->message].push_back(&point);
    }
  }
  std::string text;
  for (const auto& [message, points] : failures) {
    const std::string others =
        points.size() == 1
            ? ""
            : " and " + counted(static_cast<double>(points.size() - 1), "other point");
    text += style.alert(wrapped(
        fmt::format("Failed{}{}{}:\n{}", points.front()->params.empty() ? "" : " at ",
                    params_text(telling_params(points.front()->params, result)), others, message),
        0, 2));
  }
  for (const Warning& warning : warnings_of(result)) {
    if (after_summary && is_substitution(warning)) {
      continue;
    }
    text +=
        style.caution(wrapped(fmt::format("Warning ({}): {}", warning.id, warning.message), 0, 2));
  }
  return text;
}

}  // namespace funnel
