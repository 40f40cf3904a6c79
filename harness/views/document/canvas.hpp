// Shapes and text as SVG. Their classes are those of picture_style().
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace funnel::reporting {

// In pixels. All text has one size, so that its width can be estimated.
inline constexpr double kLine = 19;
inline constexpr double kWideCanvas = 720;
inline constexpr double kNarrowCanvas = 328;

struct Spot {
  double x = 0;
  double y = 0;
};

// On the generous side, since the reader's font is not known.
double text_width(std::string_view text, bool bold = false);

class Canvas {
 public:
  explicit Canvas(double width) : width_(width) {}

  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] bool is_narrow() const { return width_ < kWideCanvas; }

  void box(Spot corner, double width, double height, std::string_view classes);
  void line(const std::vector<Spot>& spots, std::string_view classes);
  void polygon(const std::vector<Spot>& spots, std::string_view classes);
  // Each `look` has a shape and a colour.
  void marker(Spot centre, std::size_t look, bool hollow);
  // `at.y` is the line's middle. What is wider than `max_width` is cut, and shown in full on
  // hovering.
  void text(Spot at, const std::string& words, double max_width, std::string_view classes = "");
  // From its top left corner to the right edge, broken between words. Gives the height.
  double paragraph(Spot corner, const std::string& words, std::string_view classes);

  [[nodiscard]] const std::string& elements() const { return elements_; }

 private:
  double width_;
  std::string elements_;
};

// The class that gives lines and markers the colour of a look.
std::string colour_class(std::size_t look);

}  // namespace funnel::reporting
