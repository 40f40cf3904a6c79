#include "views/terminal/setup_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "funnel/plugin.h"
#include "views/terminal/grid_view.hpp"

namespace funnel {

namespace {

std::string dataset_text(const Result& result) {
  const std::optional<DatasetInfo>& info = result.dataset.info;
  if (!info) {
    return "Generated input";
  }
  if (info->items == 0) {
    return "A stream";
  }
  std::vector<std::string> median;
  if (info->median_width > 0) {
    median.push_back(fmt::format("{}×{}", info->median_width, info->median_height));
  }
  if (info->median_bytes > 0) {
    median.push_back(bytes_text(static_cast<double>(info->median_bytes)));
  }
  return counted(static_cast<double>(info->items), dataset_item(result)) +
         (median.empty() ? "" : " (median " + join(median, ", ") + ")");
}

// What the stages of these points say, each thing once.
template <typename Says>
std::vector<std::string> said(const Result& result, const std::vector<std::size_t>& points,
                              const Says& says) {
  std::vector<std::string> all;
  for (const std::size_t point : points) {
    for (const StageCost& stage : result.points[point].analysis->stages) {
      if (std::string one = says(stage.record); !one.empty() && std::ranges::count(all, one) == 0) {
        all.push_back(std::move(one));
      }
    }
  }
  return all;
}

}  // namespace

std::string input_text(const Result& result, const std::vector<std::size_t>& best) {
  std::vector<std::string> parts = said(result, best, [](const StageRecord& stage) {
    return stage.batch ? "" : stage.fact(FUNNEL_FACT_DESCRIPTION);
  });
  const std::string cores = counted(result.machine.usable_cores, "usable core");
  if (result.method == kScriptMethod) {
    // The first describes them all.
    return parts.empty() ? cores : parts.front() + " · " + cores;
  }
  parts.insert(parts.begin(), {dataset_text(result), cores});
  return join(parts, " · ");
}

std::string loader_caveats_text(const Result& result, const std::vector<std::size_t>& best) {
  return join(said(result, best,
                   [](const StageRecord& stage) {
                     return stage.batch ? "" : stage.fact(FUNNEL_FACT_CAVEAT);
                   }),
              " ");
}

std::string model_text(const Result& result, const std::vector<std::size_t>& best) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> models = said(result, best, [](const StageRecord& stage) {
    const std::string described = stage.batch ? stage.fact(FUNNEL_FACT_DESCRIPTION) : "";
    return described.empty() && stage.emulated ? "emulated by " + stage.name : described;
  });
  if (models.empty()) {
    return "";
  }
  if (models.size() > kMostNamed) {
    models.resize(kMostNamed);
    models.back() = "and others";
  }
  std::vector<std::string> sentences = said(result, best, [](const StageRecord& stage) {
    return stage.batch ? stage.fact(FUNNEL_FACT_CAVEAT) : "";
  });
  sentences.insert(sentences.begin(), fmt::format("Model: {}.", join(models, "; ")));
  const bool emulated = std::ranges::any_of(
      best, [&](std::size_t point) { return result.points[point].analysis->emulated(); });
  if (emulated && std::ranges::none_of(result.command, [](const std::string& word) {
        return word.starts_with("--model-rate");
      })) {
    sentences.emplace_back("--model-rate sets yours.");
  }
  return join(sentences, " ");
}

bool is_substitution(const Warning& warning) {
  return warning.id == kBackendFallback || warning.id == kCopiesLeftOut ||
         warning.id == kModelEmulated;
}

std::string predicted_points_text(const Result& result) {
  const auto predicted = std::ranges::count_if(
      result.points, [](const PointResult& point) { return point.forecast.has_value(); });
  const auto run = std::ranges::count_if(result.points, &PointResult::was_run);
  if (std::cmp_equal(run, result.points.size())) {
    return "";
  }
  return fmt::format("{} of {} points were run.", run, result.points.size()) +
         (predicted == 0 ? ""
                         : fmt::format(" The result file has predictions for {} more, from their "
                                       "stages' costs. Those cannot be the best.",
                                       predicted));
}

std::string repeats_text(const Result& result) {
  return fmt::format("Each figure is of {} runs, and its interval covers their spread.",
                     result.repeat);
}

std::vector<std::string> memory_texts(const Result& result) {
  std::vector<std::string> lines;
  for (const PointResult& point : result.points) {
    if (!point.failure || !point.failure->out_of_memory) {
      continue;
    }
    Params settings = distinguishing(point.params, result);
    settings.erase("batch_size");
    settings.erase("threads");
    const std::optional<int> largest = largest_batch_that_fitted(point, result);
    // A refusal says itself what to lower, which need not be the batch.
    if (!largest && point.failure->message.starts_with("too large for memory")) {
      continue;
    }
    const std::string line =
        fmt::format("Memory ran out{}. {}", settings.empty() ? "" : " at " + params_text(settings),
                    largest ? fmt::format("The largest batch that fitted is {}.", *largest)
                            : "No batch that was tried fitted: try a smaller one.");
    if (std::ranges::count(lines, line) == 0) {
      lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace funnel
