#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/document/scale.hpp"
#include "views/sweep/figures.hpp"
#include "views/sweep/funnel_picture.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

// "2 cores", "emulated GPU". It has the number that the stages' times are shared among.
std::string limit_label(const Limit& limit, const Analysis& analysis) {
  if (limit.kind == LimitKind::cores) {
    return counted(limit.capacity, "core");
  }
  if (limit.kind == LimitKind::serial && limit.resource == "network") {
    return "bandwidth";
  }
  const std::string times = limit.capacity > 1 ? fmt::format(" × {:g}", limit.capacity) : "";
  if (analysis.script && analysis.stages[limit.stages.back()].record.batch) {
    return (limit.resource == "gpu" ? resource_label(limit) : "main process") + times;
  }
  if (limit.kind != LimitKind::lane || limit.resource == "gpu" || limit.resource == "pcie") {
    return resource_label(limit) + times;
  }
  const StageRecord& largest = analysis.stages[limit.largest_user(analysis.stages)].record;
  if (largest.inner_threads == 1) {
    return counted(limit.capacity, analysis.script ? "worker" : "thread");
  }
  return params_text({{"threads", largest.inner_threads}},
                     largest.source ? ThreadsAre::num_workers : ThreadsAre::inner) +
         times;
}

// A limit is no lower than a rate that was reached, whatever its stages took alone.
double rate_to_show(const Limit& limit, const Analysis& analysis) {
  return std::max(limit.items_per_second, analysis.bounded().items_per_second);
}

// Limits far wider than the neck are left out, unless they are a stage's only appearance or a GPU.
std::vector<const Limit*> limits_to_show(const Analysis& analysis) {
  constexpr double kFar = 20;
  std::vector<const Limit*> shown;
  std::set<std::size_t> stages_seen;
  for (const Limit& limit : analysis.limits) {
    const std::size_t seen = stages_seen.size();
    stages_seen.insert(limit.stages.begin(), limit.stages.end());
    if (stages_seen.size() > seen || limit.resource == "gpu" ||
        limit.items_per_second < kFar * analysis.limits.front().items_per_second) {
      shown.push_back(&limit);
    }
  }
  return shown;
}

std::vector<Segment> segments_of(const Limit& limit, const Analysis& analysis) {
  const bool is_neck = &limit == &analysis.limits.front();
  const Bottleneck& slowest = analysis.bottleneck;
  std::vector<Segment> segments;
  for (const std::size_t index : limit.stages) {
    const StageCost& stage = analysis.stages[index];
    const std::string& name = stage.record.name;
    segments.push_back(
        {name, limit.demand(stage),
         share_of(limit.demand(stage), limit.total_demand(analysis.stages)),
         is_neck && (name == slowest.stage || std::ranges::count(slowest.tied_with, name) > 0)});
  }
  return segments;
}

// The largest first.
std::vector<Segment> with_small_ones_joined(std::vector<Segment> segments) {
  constexpr std::size_t kMostNamed = 6;
  std::ranges::stable_sort(segments, std::greater{}, [](const Segment& segment) {
    return std::pair(segment.slowest, segment.share);
  });
  std::size_t named = 1;
  while (named < std::min(segments.size(), kMostNamed) && segments[named].share >= 0.02) {
    ++named;
  }
  if (segments.size() > named + 1) {
    Segment rest{fmt::format("{} others", segments.size() - named)};
    for (; segments.size() > named; segments.pop_back()) {
      rest.seconds += segments.back().seconds;
      rest.share += segments.back().share;
    }
    segments.push_back(rest);
  }
  return segments;
}

// The tightest limit first. A brief table has short names, and no long list of stages twice.
Table limits_table(const Analysis& analysis, bool brief) {
  constexpr std::size_t kBarWidth = 12;
  constexpr std::size_t kWidestName = 18;
  const std::vector<const Limit*> limits = limits_to_show(analysis);
  const double widest =
      std::min(rate_to_show(*limits.back(), analysis), 8 * rate_to_show(*limits.front(), analysis));
  Table table{{"limit", analysis.unit(), "", "stage", "per " + analysis.item(), "", ""}, "lrllrrl"};
  const Limit* above = nullptr;
  for (const Limit* limit : limits) {
    const double rate = rate_to_show(*limit, analysis);
    Cells lead{limit_label(*limit, analysis), rate_text(rate),
               bar(share_of(rate, widest), kBarWidth)};
    const auto add_row = [&](const Cells& cells) {
      Cells& row = table.rows.emplace_back(std::exchange(lead, Cells(3)));
      row.insert(row.end(), cells.begin(), cells.end());
    };
    const Limit* last = std::exchange(above, limit);
    if (brief && last != nullptr && last->stages == limit->stages && limit->stages.size() > 2 &&
        last->resource == "cpu" && limit->resource == "cpu") {
      add_row({"the same"});
      continue;
    }
    for (const Segment& segment : segments_of(*limit, analysis)) {
      add_row({brief ? clipped(segment.name, kWidestName) : segment.name,
               fmt::format("{:.3f} ms", segment.seconds * 1e3),
               limit->stages.size() > 1 ? fmt::format("{:.0f}%", segment.share * 100) : "",
               segment.slowest ? kRowMark : ""});
    }
  }
  return table;
}

}  // namespace

std::string funnel_times_text(const Analysis& analysis) {
  return fmt::format("Times are what one {} takes of the limit, with all workers busy.",
                     analysis.item());
}

std::string funnel_mismatch_text(const Analysis& analysis) {
  constexpr double kNotable = 1 + kSameRate;
  std::vector<std::string> raised;
  std::vector<std::string> lowered;
  for (const Limit* limit : limits_to_show(analysis)) {
    const double by_times = limit->capacity / limit->total_demand(analysis.stages);
    if (!std::isnormal(by_times)) {
      continue;
    }
    const std::string text = fmt::format("{} {} ({})", rate_text(by_times), analysis.unit(),
                                         limit_label(*limit, analysis));
    const double shown = rate_to_show(*limit, analysis);
    if (shown > kNotable * by_times && shown > limit->items_per_second) {
      raised.push_back(text);
    } else if (kNotable * shown < by_times && limit->efficiency < 1) {
      lowered.push_back(text);
    }
  }
  if (!raised.empty()) {
    return fmt::format(
        "The stage times give only {}. The stages ran faster together than alone, so the measured "
        "rate is shown in {} place.",
        listed(raised), raised.size() > 1 ? "their" : "its");
  }
  return lowered.empty() ? ""
                         : fmt::format(
                               "The stage times give {}. The limit is lower, since the workers "
                               "also queue for the cores.",
                               listed(lowered));
}

void FunnelScale::include(const Analysis& analysis) {
  // Limits far wider than the neck are cut off, or the neck would be a hair.
  constexpr double kFarthest = 10;
  const std::vector<const Limit*> limits = limits_to_show(analysis);
  const double neck = rate_to_show(*limits.front(), analysis);
  widest = std::max(widest, limits.size() == 1 ? 2.5 * neck : neck);
  for (const Limit* limit : limits) {
    widest = std::max(widest, std::min(rate_to_show(*limit, analysis), kFarthest * neck));
    longest_seconds = std::max(
        longest_seconds, limit->demand(analysis.stages[limit->largest_user(analysis.stages)]));
  }
}

Figure funnel_figure(const PointResult& point, const Result& result, FunnelScale scale) {
  const Analysis& analysis = *point.analysis;
  scale.include(analysis);
  const bool is_paced = &analysis.bounded() != &analysis.measured;
  FunnelPicture picture{.unit = analysis.unit(),
                        .measured = analysis.bounded(),
                        .measured_title = is_paced ? "straggler's pace" : "measured",
                        .widest = scale.widest,
                        .longest_seconds = scale.longest_seconds};
  for (const Limit* limit : limits_to_show(analysis)) {
    std::string name = limit_label(*limit, analysis);
    name += limit->emulated && !name.starts_with("emulated") ? ", emulated" : "";
    picture.bands.insert(picture.bands.begin(),
                         {name, rate_to_show(*limit, analysis),
                          with_small_ones_joined(segments_of(*limit, analysis))});
  }
  const std::string mismatch = funnel_mismatch_text(analysis);
  return {.title = "The funnel" +
                   at_text(without_unused_size(point.params, analysis), threads_in(result)),
          .caption = funnel_times_text(analysis) + (mismatch.empty() ? "" : " " + mismatch),
          .key =
              "Each limit is as wide as the rate that it allows, and is divided among the stages "
              "that share it.",
          .draw = picture,
          .numbers = limits_table(analysis, false),
          .brief = {limits_table(analysis, true), Paragraph{mismatch, 2}}};
}

}  // namespace funnel::reporting
