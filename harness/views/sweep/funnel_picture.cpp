#include "views/sweep/funnel_picture.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "views/document/scale.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

// The funnel is on the left, and its text on the right.
class FunnelPainter {
 public:
  FunnelPainter(const FunnelPicture& picture, Canvas& canvas)
      : picture_(&picture),
        canvas_(&canvas),
        centre_(canvas.is_narrow() ? 52 : 190),
        text_left_((2 * centre_) + (canvas.is_narrow() ? 12 : 32)),
        text_room_(canvas.width() - text_left_) {}

  double paint() {
    for (const Band& band : picture_->bands) {
      paint_heading(band);
      paint_segments(band);
    }
    paint_outflow();
    return y_;
  }

 private:
  [[nodiscard]] double half_width(double rate) const {
    return std::max(1.0, (centre_ - 1) * share_of(rate, picture_->widest));
  }
  [[nodiscard]] bool is_neck(const Band& band) const { return &band == &picture_->bands.back(); }
  [[nodiscard]] bool is_cut(const Band& band) const { return band.rate > picture_->widest; }

  [[nodiscard]] std::string with_unit(double rate) const {
    return rate_text(rate) + " " + picture_->unit;
  }

  void paint_row(double y, const std::string& left, const std::string& right,
                 const std::string& classes) {
    const double right_room = std::min(text_width(right, !classes.empty()), 0.7 * text_room_);
    canvas_->text({text_left_, y}, left, text_room_ - right_room - 6, classes);
    canvas_->text({canvas_->width(), y}, right, right_room, classes + " end");
  }

  // On a phone the rate goes on a line of its own, rather than be cut.
  [[nodiscard]] double title_height(const std::string& name, double rate) const {
    return text_width(name + ": " + with_unit(rate), true) > text_room_ ? 2 * kLine : kLine;
  }

  void paint_title(double y, const std::string& name, double rate, const std::string& classes) {
    if (title_height(name, rate) > kLine) {
      canvas_->text({text_left_, y}, name, text_room_, classes);
      canvas_->text({text_left_, y + kLine}, with_unit(rate), text_room_, classes);
    } else if (canvas_->is_narrow()) {
      canvas_->text({text_left_, y}, name + ": " + with_unit(rate), text_room_, classes);
    } else {
      paint_row(y, name, with_unit(rate), classes);
    }
  }

  void paint_heading(const Band& band) {
    const double half = half_width(band.rate);
    const double title = title_height(band.name, band.rate);
    const double height = title + kLine + (y_ > 0 ? 20 : 4);
    if (y_ > 0) {
      canvas_->polygon({{centre_ - half_above_, y_},
                        {centre_ + half_above_, y_},
                        {centre_ + half, y_ + height},
                        {centre_ - half, y_ + height}},
                       "taper");
    }
    y_ += height;
    half_above_ = half;
    const double times = band.rate / picture_->bands.back().rate;

    const std::string relation =
        is_neck(band) ? "◀ the neck"
                      : fmt::format("{}× the neck",
                                    times < 9.95 ? fmt::format("{:.1f}", times) : rate_text(times));
    const std::string colour = is_neck(band) ? "bold alert" : "bold";
    const double lower = y_ - (kLine / 2) - 3;
    paint_title(lower - title, band.name, band.rate, colour);
    canvas_->text({text_left_, lower}, relation + (is_cut(band) ? ", cut off" : ""), text_room_,
                  is_neck(band) ? colour : "dim");
    canvas_->line({{text_left_, y_}, {canvas_->width(), y_}}, "grid");
  }

  void paint_segments(const Band& band) {
    const double half = half_width(band.rate);
    const auto count = static_cast<double>(band.segments.size());
    const double row = std::max(kLine + 3, (is_neck(band) ? 96 : 36) / count);
    const double height = row * count;
    const char* plain = is_neck(band) ? "beside-slowest" : "stage";
    double top = y_;
    double text_y = y_ + (row / 2);
    for (const Segment& segment : band.segments) {
      const double depth = height * segment.share;
      const double middle = top + (depth / 2);
      canvas_->box({centre_ - half, top}, 2 * half, depth, segment.slowest ? "slowest" : plain);
      if (depth >= 16 && text_width(segment.name) <= (2 * half) - 4) {
        canvas_->text({centre_, middle}, segment.name, 2 * half,
                      segment.slowest ? "middle inverse" : "middle");
      }
      canvas_->line({{centre_ + half, middle},
                     {std::max(centre_ + half, text_left_ - 40), middle},
                     {text_left_ - 4, text_y}},
                    "grid");
      const std::string share = count > 1 ? share_text(segment.share) : "";
      const std::string time = span_beside(picture_->longest_seconds, segment.seconds);
      paint_row(text_y, segment.name, share.empty() ? time : fmt::format("{} · {}", time, share),
                segment.slowest ? "bold" : "");
      top += depth;
      text_y += row;
    }
    canvas_->box({centre_ - half, y_}, 2 * half, height, "outline");
    if (is_cut(band)) {
      for (const double side : {-1.0, 1.0}) {
        const double tip = centre_ + (side * (half - 3));
        const double middle = y_ + (height / 2);
        canvas_->polygon(
            {{tip, middle}, {tip - (side * 8), middle - 6}, {tip - (side * 8), middle + 6}}, "dim");
      }
    }
    y_ += height;
  }

  void paint_outflow() {
    const Throughput& measured = picture_->measured;
    const double half = half_width(measured.items_per_second);
    canvas_->polygon({{centre_ - half, y_ + 6},
                      {centre_ + half, y_ + 6},
                      {centre_ + half, y_ + 28},
                      {centre_, y_ + 48},
                      {centre_ - half, y_ + 28}},
                     "dim");
    paint_title(y_ + 24, picture_->measured_title, measured.items_per_second, "bold");
    y_ += 24 + title_height(picture_->measured_title, measured.items_per_second);
    y_ += canvas_->paragraph({text_left_, y_ - (kLine / 2)},
                             "95% interval: " + interval_text(measured), "dim") -
          (kLine / 2);
  }

  const FunnelPicture* picture_;
  Canvas* canvas_;
  double centre_;
  double text_left_;
  double text_room_;
  double y_ = 0;
  double half_above_ = 0;
};

}  // namespace

double FunnelPicture::operator()(Canvas& canvas) const {
  return FunnelPainter(*this, canvas).paint();
}

}  // namespace funnel::reporting
