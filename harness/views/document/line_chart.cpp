#include "views/document/line_chart.hpp"

#include <algorithm>
#include <cmath>

#include "views/document/scale.hpp"

namespace funnel::reporting {

namespace {

struct Plot {
  Scale x;
  Scale y;
  double left = 0;
  double right = 0;
  double top = 0;
  double bottom = 0;
  // Keeps the outermost markers off the edges.
  double inset = 0;

  [[nodiscard]] Spot at(double across, double up) const {
    return {left + inset + (x.place(across) * (right - left - (2 * inset))),
            bottom - (y.place(up) * (bottom - top))};
  }
};

// A very wide interval runs off the chart rather than flatten it.
double highest_of(const LineChart& chart, Reading Sample::* axis) {
  double value = 0;
  double high = 0;
  for (const Series& series : chart.series) {
    for (const Sample& sample : series.samples) {
      value = std::max(value, (sample.*axis).value);
      high = std::max(high, (sample.*axis).high.value_or(0));
    }
  }
  return std::clamp(high, 1.05 * value, 1.5 * value);
}

Plot plot_for(const LineChart& chart, const Canvas& canvas, double top) {
  std::vector<double> across;
  for (const Series& series : chart.series) {
    for (const Sample& sample : series.samples) {
      across.push_back(sample.x.value);
    }
  }
  double highest = highest_of(chart, &Sample::y);
  if (chart.level && chart.level->y < 2 * highest) {
    highest = std::max(highest, chart.level->y * 1.1);
  }
  highest = chart.y_is_percent ? std::min(highest, 100.0) : highest;
  Plot plot{.x = chart.ticks_at_samples ? Scale::through(across)
                                        : Scale::from_zero(highest_of(chart, &Sample::x), 5),
            .y = Scale::from_zero(highest, 5),
            .right = canvas.width() - (chart.ticks_at_samples ? 0 : 24),
            .top = top,
            .bottom = top + (canvas.is_narrow() ? 190 : 230),
            .inset = chart.ticks_at_samples ? 28.0 : 0.0};
  for (const double tick : plot.y.ticks()) {
    plot.left = std::max(plot.left, text_width(tick_text(tick)) + 8);
  }
  return plot;
}

void draw_axes(const LineChart& chart, const Plot& plot, Canvas& canvas) {
  canvas.text({0, plot.top - kLine}, chart.y_title, canvas.width(), "dim");
  for (const double tick : plot.y.ticks()) {
    const double y = plot.at(0, tick).y;
    canvas.line({{plot.left, y}, {plot.right, y}}, tick == 0 ? "rule" : "grid");
    canvas.text({plot.left - 6, y}, tick_text(tick), plot.left, "dim end");
  }
  double free_from = 0;
  for (const double tick : plot.x.ticks()) {
    const double x = plot.at(tick, 0).x;
    const double half = text_width(tick_text(tick)) / 2;
    canvas.line({{x, plot.bottom}, {x, plot.bottom + 4}}, "rule");
    if (x - half >= free_from && x + half <= canvas.width()) {
      canvas.text({x, plot.bottom + 14}, tick_text(tick), canvas.width(), "dim middle");
      free_from = x + half + 6;
    }
  }
  canvas.text({(plot.left + plot.right) / 2, plot.bottom + 14 + kLine},
              chart.x_title + (plot.x.is_logarithmic() ? " (log scale)" : ""),
              plot.right - plot.left, "dim middle");
  if (chart.level && plot.y.holds(chart.level->y)) {
    const double y = plot.at(0, chart.level->y).y;
    canvas.line({{plot.left, y}, {plot.right, y}}, "rule curve");
    canvas.text({plot.left + 4, y - 10}, chart.level->name, plot.right - plot.left - 4, "halo");
  }
}

// An end that lies off the chart has no cap.
void draw_intervals(const Sample& sample, const Plot& plot, double shift, const std::string& colour,
                    Canvas& canvas) {
  Spot centre = plot.at(sample.x.value, sample.y.value);
  centre.x += shift;
  for (const std::optional<double>& end : {sample.y.low, sample.y.high}) {
    if (end) {
      const double y = plot.at(0, *end).y;
      const double cap = plot.y.holds(*end) ? 4 : 0;
      canvas.line({centre, {centre.x, y}, {centre.x - cap, y}, {centre.x + cap, y}}, colour);
    }
  }
  for (const std::optional<double>& end : {sample.x.low, sample.x.high}) {
    if (end) {
      const double x = plot.at(*end, 0).x;
      const double cap = plot.x.holds(*end) ? 4 : 0;
      canvas.line({centre, {x, centre.y}, {x, centre.y - cap}, {x, centre.y + cap}}, colour);
    }
  }
}

std::string curve_classes(const Series& series) {
  return colour_class(series.look) + (series.predicted ? " dashed" : " curve");
}

void draw_series(const Series& series, const Plot& plot, double shift, Canvas& canvas) {
  std::vector<Spot> spots;
  for (const Sample& sample : series.samples) {
    spots.push_back(plot.at(sample.x.value, sample.y.value));
    spots.back().x += shift;
    draw_intervals(sample, plot, shift, colour_class(series.look), canvas);
  }
  canvas.line(spots, curve_classes(series));
  for (const Spot& spot : spots) {
    canvas.marker(spot, series.look, series.predicted);
  }
}

void draw_names(const LineChart& chart, const Plot& plot, Canvas& canvas) {
  // The middle and the width of each marker, and then of each name.
  std::vector<std::pair<Spot, double>> taken;
  for (const Series& series : chart.series) {
    const Sample& last = series.samples.back();
    taken.emplace_back(plot.at(last.x.value, last.y.value), 10);
  }
  for (std::size_t index = 0; index < chart.series.size(); ++index) {
    const std::string& name = chart.series[index].name;
    const Spot marker = taken[index].first;
    const double width = std::min(text_width(name), canvas.width() / 2.5);
    const double aside = (width / 2) + 8;
    for (const Spot step : {Spot{aside, -13}, {-aside, -13}, {aside, 13}, {-aside, 13}}) {
      const Spot middle{marker.x + step.x, marker.y + step.y};
      const auto overlaps = [&](const std::pair<Spot, double>& other) {
        return std::abs(other.first.x - middle.x) < (other.second + width) / 2 &&
               std::abs(other.first.y - middle.y) < 14;
      };
      if (middle.x - (width / 2) >= plot.left && middle.x + (width / 2) <= canvas.width() &&
          middle.y < plot.bottom - 6 && std::ranges::none_of(taken, overlaps)) {
        canvas.text({marker.x + std::copysign(8, step.x), middle.y}, name, width,
                    step.x < 0 ? "halo end" : "halo");
        taken.emplace_back(middle, width);
        break;
      }
    }
  }
}

double draw_legend(const LineChart& chart, double top, Canvas& canvas) {
  constexpr double kSwatch = 32;
  Spot at{0, top + (kLine / 2)};
  for (const Series& series : chart.series) {
    const double width = kSwatch + text_width(series.name);
    if (at.x > 0 && at.x + width > canvas.width()) {
      at = {0, at.y + kLine};
    }
    if (series.samples.size() > 1) {
      canvas.line({at, {at.x + 26, at.y}}, curve_classes(series));
    }
    canvas.marker({at.x + 13, at.y}, series.look, series.predicted);
    canvas.text({at.x + kSwatch, at.y}, series.name, canvas.width() - kSwatch);
    at.x += width + 14;
  }
  return at.y + (kLine / 2);
}

}  // namespace

double LineChart::operator()(Canvas& canvas) const {
  const Plot plot = plot_for(*this, canvas, 1.5 * kLine);
  draw_axes(*this, plot, canvas);
  // Series stand a little apart, so that one's interval does not hide another's.
  const auto count = static_cast<double>(series.size());
  const double step = ticks_at_samples ? std::min(5.0, 20 / count) : 0;
  for (std::size_t index = series.size(); index-- > 0;) {
    draw_series(series[index], plot, (static_cast<double>(index) - ((count - 1) / 2)) * step,
                canvas);
  }
  if (names_in_plot) {
    draw_names(*this, plot, canvas);
  }
  return draw_legend(*this, plot.bottom + (2.6 * kLine), canvas);
}

}  // namespace funnel::reporting
