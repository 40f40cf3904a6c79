#include "views/document/bar_chart.hpp"

#include <algorithm>

#include "views/document/scale.hpp"

namespace funnel::reporting {

namespace {

constexpr double kBarHeight = 14;

// `start.y` is the middle.
void draw_piece(Fill fill, Spot start, double length, Canvas& canvas, std::size_t look = 0) {
  const Spot corner{start.x, start.y - (kBarHeight / 2)};
  if (fill == Fill::striped) {
    canvas.line({start, {start.x + length, start.y}}, "look2 stripes");
  } else if (fill == Fill::pale) {
    canvas.box(corner, length, kBarHeight, "pale");
  } else {
    canvas.box(corner, length, kBarHeight, fill == Fill::solid ? colour_class(look) : "outline");
  }
}

double length_of(const Bar& bar) {
  double length = 0;
  for (const auto& [fill, amount] : bar.pieces) {
    length += amount;
  }
  return length;
}

void draw_bar(const Bar& bar, Spot start, double max_width, double longest, Canvas& canvas) {
  const auto x_of = [&](double amount) {
    return start.x + (max_width * share_of(amount, longest));
  };
  canvas.line({{start.x, start.y - 9}, {start.x, start.y + 9}}, "rule");
  double drawn = 0;
  for (const auto& [fill, amount] : bar.pieces) {
    if (const double length = x_of(drawn + amount) - x_of(drawn); length >= 0.5) {
      draw_piece(fill, {x_of(drawn), start.y}, length, canvas, bar.look);
    }
    drawn += amount;
  }
  for (const std::optional<double>& end : {bar.low, bar.high}) {
    if (end) {
      const double x = x_of(*end);
      const double cap = *end <= longest ? 4 : 0;
      canvas.line({{x_of(drawn), start.y}, {x, start.y}, {x, start.y - cap}, {x, start.y + cap}},
                  "whisker");
    }
  }
}

}  // namespace

double BarChart::operator()(Canvas& canvas) const {
  const double width = canvas.width();
  double longest = 0;
  double highest = 0;
  double names = 0;
  double values = 0;
  for (const Bar& bar : bars) {
    longest = std::max(longest, length_of(bar));
    highest = std::max(highest, bar.high.value_or(0));
    names = std::max(names, text_width(bar.name, bar.marked));
    values = std::max(values, text_width(bar.value, bar.marked));
  }
  longest = std::clamp(highest, longest, 1.5 * longest);
  values = std::min(values, width / 2);
  // On a phone the bar has a line to itself.
  const bool stacked = canvas.is_narrow();
  names = stacked ? width - values - 8 : std::min(names, width / 3);
  const double left = stacked ? 1 : names + 10;
  const double max_width = width - left - (stacked ? 1 : values + 10);

  double y = kLine / 2;
  for (const Bar& bar : bars) {
    canvas.text({0, y}, bar.name, names, bar.marked ? "bold alert" : "");
    canvas.text({width, y}, bar.value, values, bar.marked ? "bold alert end" : "end");
    y += stacked ? kLine : 0;
    draw_bar(bar, {left, y}, max_width, longest, canvas);
    y += bar.remark.empty() ? 0 : kLine;
    canvas.text({left, y}, bar.remark, width - left, "dim");
    y += kLine + (bar.remark.empty() ? 5 : 10);
  }
  double x = 1;
  for (const auto& [fill, name] : legend) {
    draw_piece(fill, {x, y + 4}, 18, canvas);
    canvas.text({x + 24, y + 4}, name, width - x - 24);
    x += 38 + text_width(name);
  }
  return y + (legend.empty() ? -kLine / 2 : kLine);
}

}  // namespace funnel::reporting
