#include "views/sweep/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "results/result/knee.hpp"
#include "results/result/warnings.hpp"
#include "views/script/script_figures.hpp"
#include "views/sweep/figures.hpp"
#include "views/sweep/model_tables.hpp"
#include "views/sweep/phrases.hpp"
#include "views/sweep/ranks.hpp"
#include "views/sweep/server.hpp"
#include "views/sweep/setup.hpp"
#include "views/sweep/verdict.hpp"

namespace funnel::reporting {

namespace {

// Of more workloads, a terminal gets only the one with the lowest rate.
constexpr std::size_t kMostInFull = 3;

// For points that ran out of memory; those with the same advice share it.
Section memory_notices(const Result& result) {
  std::set<std::string> said;
  Section section;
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
        fmt::format("Memory ran out{}. {}", at_text(settings),
                    largest ? fmt::format("The largest batch that fitted is {}.", *largest)
                            : "No batch that was tried fitted: try a smaller one.");
    if (said.insert(line).second) {
      section.add(Notice{.text = line});
    }
  }
  return section;
}

// Workloads that read the same way share one note on that, after the last of them.
bool ends_a_way_of_reading(const Result& result, const std::vector<std::size_t>& shown,
                           std::size_t place) {
  const auto observed = [&](std::size_t at) {
    const std::vector<StageCost>& stages = result.points[shown[at]].analysis->stages;
    return stages.empty() ? "" : stages.front().cache_observed;
  };
  return place + 1 == shown.size() || observed(place) != observed(place + 1);
}

Section workload_section(const Result& result, std::size_t index, const Costs& costs,
                         bool tells_cache) {
  const PointResult& point = result.points[index];
  Section verdict = verdict_section(result, index, costs);
  verdict.add(Paragraph{remedy_text(point, result)});
  if (point.analysis->script && !result.advice) {
    verdict.add(Paragraph{"To try fixes on it, use funnel advise in place of funnel run."});
  }
  verdict.add(Paragraph{units_text(*point.analysis)});
  verdict.add(sentences(remarks_on_rate(point, result)));
  if (point.analysis->script) {
    verdict.add(recorded_steps_section(*point.analysis->script));
  }
  return group({verdict, evidence_section(point, result),
                Paragraph{tells_cache ? cache_text(*point.analysis, result) : "", 2}});
}

// One line for each stage that is ever the slowest.
Section slowest_stages(const Result& result, const std::vector<std::size_t>& best) {
  std::map<std::string, std::size_t> counts;
  for (const std::size_t point : best) {
    const std::string slowest = slowest_if_known(*result.points[point].analysis);
    ++counts[slowest.empty() ? "unknown" : slowest];
  }
  std::vector<std::pair<std::string, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
  Section section{.page_only = best.size() <= kMostInFull};
  for (const auto& [slowest, count] : ranked) {
    section.add(Headline{
        fmt::format("Slowest stage in {} of {} workloads: {}.", count, best.size(), slowest)});
  }
  if (!section.page_only) {
    section.add(Paragraph{"The workload with the lowest rate follows; the table has them all."});
  }
  return section;
}

Section workloads_table(const Result& result, const std::vector<std::size_t>& best,
                        const Costs& costs) {
  Table table{{"workload", "best " + result.points[best.front()].analysis->unit(), "slowest",
               "95% interval", "at", "per million"},
              "lrlrlr"};
  for (const std::size_t index : best) {
    const PointResult& point = result.points[index];
    const KeyFigures cost = costs ? costs(index) : KeyFigures{};
    table.rows.push_back(
        {params_text(distinguishing(point.workload, result)), measured_text(*point.analysis),
         slowest_if_known(*point.analysis), interval_text(point.analysis->measured),
         settings_text(point, result),
         cost.empty() ? "" : cost.front().value + point.analysis->emulation_mark()});
  }
  table.drop_empty_columns();
  return best.size() > kMostWorkloadsDrawn
             ? details(fmt::format("All {} workloads", best.size()), {table})
             : page_only("", {table});
}

// On a page, the one with the lowest rate is open.
Section several_workloads(const Result& result, const std::vector<std::size_t>& best,
                          const Costs& costs) {
  Section section = group({slowest_stages(result, best), workloads_table(result, best, costs)});
  const std::size_t lowest = lowest_rate_among(best, result);
  const bool many = best.size() > kMostInFull;
  std::vector<std::size_t> shown = best;
  if (many) {
    std::ranges::stable_partition(shown, [lowest](std::size_t index) { return index == lowest; });
    shown.resize(std::min(shown.size(), kMostWorkloadsDrawn));
  }
  for (std::size_t place = 0; place < shown.size(); ++place) {
    const std::size_t index = shown[place];
    Section inner =
        workload_section(result, index, costs, many || ends_a_way_of_reading(result, shown, place));
    inner.heading = (index == lowest ? "The lowest rate: " : "Workload: ") +
                    params_text(distinguishing(result.points[index].workload, result));
    inner.folded = index != lowest;
    inner.page_only = many && inner.folded;
    section.add(inner);
  }
  return section;
}

}  // namespace

Section verdict_section(const Result& result, std::size_t index, const Costs& costs) {
  const PointResult& point = result.points[index];
  KeyFigures figures = costs ? costs(index) : KeyFigures{};
  figures.insert(figures.begin(), rate_figure(point, result));
  return group({Headline{verdict_text(*point.analysis, distinguishing(point.workload, result))},
                Paragraph{part_text(*point.analysis)}, figures});
}

Section evidence_section(const PointResult& point, const Result& result) {
  const Analysis& analysis = *point.analysis;
  const bool explained = analysis.is_explained();
  return group({ranks_figure(analysis, result), Paragraph{explained_rank_text(analysis, result), 2},
                explained ? funnel_figure(point, result) : Figure{}, threads_figure(point, result),
                explained ? time_figure(point) : Figure{}, what_ran(analysis),
                analysis.script ? script_figures(*analysis.script) : Section{}});
}

Section points_overview(const Result& result) {
  Figure rates = heat_map(result, result.points[best_by_workload(result).front()].analysis->unit());
  if (result.points.size() > 1) {
    rates.brief = grid_tables(result);
  }
  return {"The sweep",
          {memory_notices(result), rates, latency_table(result), device_rates_table(result),
           speed_up_table(result)}};
}

Section sweep_answer(const Result& result, const Costs& costs) {
  const std::vector<std::size_t> best = best_by_workload(result);
  if (best.empty()) {
    return group({Headline{"No point could be measured."}, memory_notices(result)});
  }
  if (loads_server(result)) {
    return server_answer(result, costs);
  }
  return group({best.size() > 1 ? several_workloads(result, best, costs)
                                : workload_section(result, best.front(), costs, true),
                points_overview(result)});
}

Section problem_notices(const Result& result, const std::vector<Warning>& warnings,
                        const std::string& whose) {
  std::map<std::string, std::vector<const PointResult*>> failures;
  for (const PointResult& point : result.points) {
    if (point.failure) {
      failures[point.failure->message].push_back(&point);
    }
  }
  Section section;
  for (const auto& [message, points] : failures) {
    const auto others = static_cast<double>(points.size() - 1);
    section.add(Notice{fmt::format("Failed{}{}{}", whose, at_text(points.front()->params, result),
                                   others == 0 ? "" : " and " + counted(others, "other point")),
                       message.empty() ? "The file gives no cause." : message, true});
  }
  for (const Warning& warning : warnings) {
    section.add(Notice{fmt::format("Warning{} ({})", whose, warning.id), warning.message});
  }
  return section;
}

}  // namespace funnel::reporting

namespace funnel {

std::string summary(const Result& result, const Style& style) {
  return text_of(reporting::group({reporting::setup_with_cautions(result, best_by_workload(result)),
                                   reporting::sweep_answer(result)}),
                 style);
}

std::string problems(const Result& result, const Style& style, bool after_summary) {
  std::vector<Warning> warnings = warnings_of(result);
  if (after_summary) {
    std::erase_if(warnings, reporting::is_substitution);
  }
  return text_of(reporting::problem_notices(result, warnings, ""), style);
}

}  // namespace funnel
