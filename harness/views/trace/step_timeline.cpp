#include "views/trace/step_timeline.hpp"

#include <algorithm>
#include <map>

#include "base/units.hpp"
#include "views/document/scale.hpp"
#include "views/trace/step_section.hpp"

namespace funnel::reporting {

namespace {

constexpr double kLaneHeight = 30;

struct Lane {
  std::string name;
  std::vector<NamedSpan> spans;
};

// Work is in shades of blue, and each cause of a gap has a colour that the host's lane shares.
std::string class_of(const std::string& name) {
  static const std::map<std::string, std::string> classes{
      {"compute", "look0"},   {"communication", "look3"}, {"copies", "heat4"},
      {"data_wait", "look2"}, {"launches", "launches"},   {"sync", "look1"},
      {"host_code", "look5"}, {"forward", "heat2"},       {"backward", "heat4"},
      {"optimizer", "look3"}, {"other", "look5"}};
  const auto found = classes.find(name);
  return (found == classes.end() ? "unknown" : found->second) + " plain";
}

std::string span_name_text(const Lane& lane, const std::string& name) {
  return lane.name == "Host" && name == "sync" ? "waiting for the GPU" : kind_text(name);
}

// The largest first.
std::vector<std::pair<std::string, double>> seconds_by_name(const Lane& lane) {
  std::map<std::string, double> sums;
  for (const NamedSpan& span : lane.spans) {
    sums[span.name] += span.seconds;
  }
  std::vector<std::pair<std::string, double>> sorted(sums.begin(), sums.end());
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& one) { return one.second; });
  return sorted;
}

struct TimelineChart {
  std::vector<Lane> lanes;
  double seconds = 0;

  // Gives its height.
  double draw_legend(const Lane& lane, double top, Canvas& canvas) const {
    Spot at{0, top + (kLine / 2)};
    for (const auto& [name, own] : seconds_by_name(lane)) {
      const std::string text = span_name_text(lane, name);
      const double width = 30 + text_width(text);
      if (own < seconds / 200) {
        continue;
      }
      at = at.x > 0 && at.x + width > canvas.width() ? Spot{0, at.y + kLine} : at;
      canvas.box({at.x, at.y - 6}, 12, 12, class_of(name));
      canvas.text({at.x + 17, at.y}, text, canvas.width() - 17);
      at.x += width;
    }
    return at.y + (kLine / 2) - top;
  }

  double operator()(Canvas& canvas) const {
    const double width = canvas.width();
    const auto x_of = [&](double time) { return width * share_of(time, seconds); };
    double y = 0;
    for (const Lane& lane : lanes) {
      // The legends go outside, so that the two lanes touch.
      const bool is_first = &lane == &lanes.front();
      const auto draw_heading = [&] {
        canvas.text({0, y + (kLine / 2)}, lane.name, width, "bold");
        y += kLine + draw_legend(lane, y + kLine, canvas) + 4;
      };
      if (is_first) {
        draw_heading();
      }
      for (const NamedSpan& span : lane.spans) {
        canvas.box({x_of(span.start), y}, x_of(span.start + span.seconds) - x_of(span.start),
                   kLaneHeight, class_of(span.name));
      }
      y += kLaneHeight + 4;
      if (&lane == &lanes.back()) {
        canvas.text({0, y + (kLine / 2)}, "0", width, "dim");
        canvas.text({width / 2, y + (kLine / 2)}, span_text(seconds / 2), width, "dim middle");
        canvas.text({width, y + (kLine / 2)}, span_text(seconds), width, "dim end");
        y += kLine + 4;
      }
      if (!is_first) {
        draw_heading();
      }
    }
    return y;
  }
};

}  // namespace

Figure step_timeline(const StepAnalysis& steps) {
  TimelineChart chart{{{"Host", steps.timeline}}};
  if (steps.gpu) {
    chart.lanes.push_back({"GPU", steps.gpu->timeline});
  }
  Table numbers{{"", "", "time"}, "llr"};
  for (const Lane& lane : chart.lanes) {
    for (const NamedSpan& span : lane.spans) {
      chart.seconds = std::max(chart.seconds, span.start + span.seconds);
    }
    for (const auto& [name, seconds] : seconds_by_name(lane)) {
      numbers.rows.push_back({lane.name, span_name_text(lane, name), span_text(seconds)});
    }
  }
  return {.title = steps.steps > 0 ? "A typical step" : "The whole trace",
          .key = steps.gpu ? "The GPU's gaps have the colour of their cause. Where short kernels "
                             "and gaps alternate, each stripe stands for many."
                           : "",
          .draw = chart,
          .numbers = numbers};
}

}  // namespace funnel::reporting
