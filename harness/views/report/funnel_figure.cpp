#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "views/document/scale.hpp"
#include "views/report/figures.hpp"
#include "views/report/funnel_picture.hpp"
#include "views/report/phrases.hpp"
#include "views/terminal/funnel_view.hpp"

namespace funnel::reporting {

namespace {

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

}  // namespace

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

Figure funnel_figure(const PointResult& point, FunnelScale scale) {
  const Analysis& analysis = *point.analysis;
  scale.include(analysis);
  const bool is_paced = &analysis.bounded() != &analysis.measured;
  FunnelPicture picture{.unit = analysis.unit(),
                        .measured = analysis.bounded(),
                        .measured_title = is_paced ? "straggler's pace" : "measured",
                        .widest = scale.widest,
                        .longest_seconds = scale.longest_seconds};
  Table numbers{{"limit", analysis.unit(), "stage", "per " + analysis.item(), "share", ""},
                "lrlrrl"};
  for (const Limit* limit : limits_to_show(analysis)) {
    const std::vector<Segment> segments = segments_of(*limit, analysis);
    const double rate = rate_to_show(*limit, analysis);
    std::string name = limit_label(*limit, analysis);
    name += limit->emulated && !name.starts_with("emulated") ? ", emulated" : "";
    picture.bands.insert(picture.bands.begin(), {name, rate, with_small_ones_joined(segments)});
    for (const Segment& segment : segments) {
      const bool first = &segment == &segments.front();
      numbers.rows.push_back({first ? name + (numbers.rows.empty() ? " (the neck)" : "") : "",
                              first ? rate_text(rate) : "", segment.name,
                              span_beside(scale.longest_seconds, segment.seconds),
                              share_text(segment.share), segment.slowest ? "◀ slowest" : ""});
    }
  }
  return {.title = "The funnel" + at_text(without_unused_size(point.params, analysis)),
          .caption = fmt::format("Times are what one {} takes of the limit, with all workers busy.",
                                 analysis.item()),
          .key =
              "Each limit is as wide as the rate that it allows, and is divided among the stages "
              "that share it.",
          .draw = picture,
          .numbers = numbers};
}

}  // namespace funnel::reporting
