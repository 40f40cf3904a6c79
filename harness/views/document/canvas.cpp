#include "views/document/canvas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.hpp"
#include "views/document/escapes.hpp"

namespace funnel::reporting {

namespace {

constexpr double kFontSize = 13;

double letter_width(char byte, bool bold) {
  const auto among = [byte](std::string_view letters) {
    return letters.find(byte) != std::string_view::npos;
  };
  double ems = 0.64;
  if (is_continuation(byte)) {
    ems = 0;
  } else if (static_cast<unsigned char>(byte) >= 0xf0) {
    ems = 1.3;
  } else if (static_cast<unsigned char>(byte) >= 0xc0 || among("mwMW%@")) {
    ems = 1;
  } else if (among(" ijlI.,:;'|/")) {
    ems = 0.33;
  } else if (among("frt()[]-!")) {
    ems = 0.41;
  } else if ((byte >= 'A' && byte <= 'Z') || among("<>=+&#~^")) {
    ems = 0.82;
  }
  return ems * kFontSize * (bold ? 1.14 : 1);
}

std::string fitted(const std::string& words, double max_width, bool bold) {
  if (text_width(words, bold) <= max_width) {
    return words;
  }
  max_width -= text_width("…", bold);
  std::size_t end = 0;
  for (; end < words.size() && max_width >= letter_width(words[end], bold); ++end) {
    max_width -= letter_width(words[end], bold);
  }
  return end == 0 ? "…" : words.substr(0, end) + "…";
}

bool is_bold(std::string_view classes) { return classes.find("bold") != std::string_view::npos; }

std::string spots_text(const std::vector<Spot>& spots) {
  std::string text;
  for (const Spot& spot : spots) {
    text += fmt::format("{}{:.1f},{:.1f}", text.empty() ? "" : " ", spot.x, spot.y);
  }
  return text;
}

}  // namespace

double text_width(std::string_view text, bool bold) {
  double width = 0;
  for (const char byte : text) {
    width += letter_width(byte, bold);
  }
  return width;
}

std::string colour_class(std::size_t look) { return fmt::format("look{}", look % 6); }

void Canvas::box(Spot corner, double width, double height, std::string_view classes) {
  elements_ +=
      fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                  classes, corner.x, corner.y, width, height) +
      '\n';
}

void Canvas::line(const std::vector<Spot>& spots, std::string_view classes) {
  elements_ += fmt::format("<polyline class=\"{}\" points=\"{}\"/>\n", classes, spots_text(spots));
}

void Canvas::polygon(const std::vector<Spot>& spots, std::string_view classes) {
  elements_ += fmt::format("<polygon class=\"{}\" points=\"{}\"/>\n", classes, spots_text(spots));
}

void Canvas::marker(Spot centre, std::size_t look, bool hollow) {
  struct Shape {
    int corners;
    double turn;
    double radius;
  };
  // A circle, a square, a triangle, a diamond, and a triangle on its tip.
  static const std::vector<Shape> shapes{
      {12, 0, 4}, {4, 0.5, 5}, {3, 0, 5.5}, {4, 0, 5}, {3, 0.5, 5.5}};
  const Shape& shape = shapes[look % shapes.size()];
  std::vector<Spot> spots;
  for (int corner = 0; corner < shape.corners; ++corner) {
    const double angle = 2 * std::numbers::pi * (corner + shape.turn) / shape.corners;
    spots.push_back(
        {centre.x + (shape.radius * std::sin(angle)), centre.y - (shape.radius * std::cos(angle))});
  }
  polygon(spots, colour_class(look) + (hollow ? " hollow" : " solid"));
}

void Canvas::text(Spot at, const std::string& words, double max_width, std::string_view classes) {
  if (words.empty()) {
    return;
  }
  const std::string whole = printable(words);
  const std::string shown = fitted(whole, max_width, is_bold(classes));
  elements_ += fmt::format("<text class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\">{}{}</text>\n", classes,
                           at.x, at.y + (0.35 * kFontSize), xml_escaped(shown),
                           shown == whole ? "" : "<title>" + xml_escaped(whole) + "</title>");
}

double Canvas::paragraph(Spot corner, const std::string& words, std::string_view classes) {
  const double max_width = width_ - corner.x;
  std::vector<std::string> lines;
  for (const std::string& word : split(words, ' ')) {
    if (lines.empty() || text_width(lines.back() + ' ' + word, is_bold(classes)) > max_width) {
      lines.push_back(word);
    } else {
      lines.back() += ' ' + word;
    }
  }
  double height = 0;
  for (const std::string& one : lines) {
    text({corner.x, corner.y + height + (kLine / 2)}, one, max_width, classes);
    height += one.empty() ? 0 : kLine;
  }
  return height;
}

}  // namespace funnel::reporting
