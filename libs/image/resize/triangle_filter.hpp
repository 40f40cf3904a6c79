// The weights of a bilinear resize along one side. Where the side shrinks, the triangle widens to
// take in every pixel, as in Pillow and torchvision.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace funnel::image {

// The weights of one output pixel add up to exactly 1 << kWeightBits.
inline constexpr int kWeightBits = 14;
inline constexpr int kHalfWeight = 1 << (kWeightBits - 1);

struct FilterShape {
  int source = 0;     // pixels
  double extent = 0;  // how many of them the picture covers: the last may count only in part
  int target = 0;
  bool antialias = true;
  double start = 0;  // where in the first pixel the picture begins
  bool mirrored = false;

  bool operator==(const FilterShape&) const = default;
};

class TriangleFilter {
 public:
  // The vector code takes this many pixels, and this many taps, at once.
  static constexpr int kGroup = 4;

  // Costs nothing if the shape is the same as before.
  void reshape(const FilterShape& shape);

  // Pixels up to the next multiple of kGroup may be asked for. They have no weight.
  [[nodiscard]] int first(int pixel) const { return spans_[pixel].first; }
  [[nodiscard]] int taps(int pixel) const { return spans_[pixel].taps; }
  // Zeros follow a pixel's taps, up to padded_taps().
  [[nodiscard]] const std::int16_t* weights(int pixel) const {
    return &weights_[static_cast<std::size_t>(pixel) * padded_taps_];
  }
  [[nodiscard]] int padded_taps() const { return padded_taps_; }
  [[nodiscard]] int target() const { return shape_.target; }

 private:
  struct Span {
    int first = 0;
    int taps = 0;
  };

  FilterShape shape_;
  int padded_taps_ = 0;
  std::vector<Span> spans_;
  std::vector<std::int16_t> weights_;
};

}  // namespace funnel::image
