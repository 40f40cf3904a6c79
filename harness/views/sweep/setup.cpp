#include "views/sweep/setup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "funnel/plugin.h"
#include "views/sweep/network.hpp"
#include "views/sweep/phrases.hpp"
#include "views/sweep/ranks.hpp"

namespace funnel::reporting {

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
  sentences.insert(sentences.begin(),
                   fmt::format("{}: {}.", result.method == kScriptMethod ? "Step" : "Model",
                               join(models, "; ")));
  const bool emulated = std::ranges::any_of(
      best, [&](std::size_t point) { return result.points[point].analysis->emulated(); });
  if (emulated && std::ranges::none_of(result.command, [](const std::string& word) {
        return word.starts_with("--model-rate");
      })) {
    sentences.emplace_back("--model-rate sets yours.");
  }
  return join(sentences, " ");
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

std::string runs_text(const Result& result, std::size_t files) {
  if (files > 1) {
    return fmt::format(
        "Rates are pooled from {} files; a point's stages{} are those of its most typical one.",
        files, result.ranks.empty() ? "" : ", ranks and scaling efficiency");
  }
  return result.repeat > 1 && result.complete
             ? fmt::format("Each figure is of {} runs, and its interval covers their spread.",
                           result.repeat)
             : "";
}

}  // namespace

Section setup_section(const Result& result, const std::vector<std::size_t>& best,
                      std::size_t files) {
  Section section;
  if (result.plain_benchmarks) {
    section.add(Paragraph{"A plain Google Benchmark file: it has times, but no stages."});
  } else if (!best.empty()) {
    section.add(Paragraph{input_text(result, best)});
    section.add(sentences(
        {loader_caveats_text(result, best), launch_text(result), model_text(result, best)}));
  }
  section.add(sentences(
      {runs_text(result, files), traffic_text(result.traffic), predicted_points_text(result)}));
  return section;
}

Section setup_with_cautions(const Result& result, const std::vector<std::size_t>& best) {
  Section section = setup_section(result, best, 1);
  for (const Warning& warning : result.run_warnings) {
    section.add(Notice{.text = is_substitution(warning) ? warning.message : ""});
  }
  section.add(Notice{.text = result.complete || best.empty() ? "" : stopped_text(result)});
  return section;
}

bool is_substitution(const Warning& warning) {
  return warning.id == kBackendFallback || warning.id == kCopiesLeftOut ||
         warning.id == kModelEmulated;
}

}  // namespace funnel::reporting
