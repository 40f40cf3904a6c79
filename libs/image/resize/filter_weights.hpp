// The weights of a resize along one side.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "image/scratch.hpp"

namespace funnel::image {

// The weights of one output pixel add up to exactly 1 << kWeightBits.
inline constexpr int kWeightBits = 14;
inline constexpr int kHalfWeight = 1 << (kWeightBits - 1);

// Pillow's weights have this many more bits, which do not fit in a word. Each weight has a
// correction, in those units, that makes it Pillow's.
inline constexpr int kCorrectionBits = 8;

// python/funnel_bench/transform/native.py has these numbers too.
enum class Filter {
  kBilinear,     // Pillow's: where a side shrinks, it widens to take in every pixel
  kBicubic,      // likewise
  kLinear,       // OpenCV's INTER_LINEAR, which never widens
  kArea,         // its INTER_AREA
  kGrowingArea,  // what that becomes along both sides, if either grows
};

struct FilterShape {
  int start = 0;  // these pixels of the source
  int length = 0;
  int resized = 0;  // become so many,
  int skipped = 0;  // of which these are wanted
  int target = resized;
  Filter filter = Filter::kBilinear;
  bool reversed = false;
  // The source is a JPEG whose blocks have only their lowest 8 / reduction waves, and as many
  // pixels. The weights then treat those waves just as the full-size weights would.
  int reduction = 1;

  bool operator==(const FilterShape&) const = default;
};

// By frequency: the mean square that a JPEG's coefficients of 1 would add to the output.
using WaveGains = std::array<float, 8>;

class FilterWeights {
 public:
  // The vector code takes this many pixels, and this many taps, at once.
  static constexpr int kGroup = 4;
  static constexpr int whole_groups(int count) { return (count + kGroup - 1) / kGroup * kGroup; }

  // Costs nothing if the shape is the same as before.
  void reshape(const FilterShape& shape);

  // The source's pixels that have any weight.
  [[nodiscard]] int begin() const { return begin_; }
  [[nodiscard]] int end() const { return end_; }

  // Counts from begin(). Pixels up to the next multiple of kGroup may be asked for.
  [[nodiscard]] int first(int pixel) const { return spans_[pixel].first; }
  [[nodiscard]] int taps(int pixel) const { return spans_[pixel].taps; }
  // Zeros follow a pixel's taps, up to padded_taps().
  [[nodiscard]] const std::int16_t* weights(int pixel) const {
    return &weights_[std::size_t{2} * pixel * padded_taps_];
  }
  [[nodiscard]] const std::int16_t* corrections(int pixel) const {
    return weights(pixel) + padded_taps_;
  }
  [[nodiscard]] int most_taps() const { return most_taps_; }
  [[nodiscard]] int padded_taps() const { return padded_taps_; }
  [[nodiscard]] int target() const { return shape_.target; }
  [[nodiscard]] bool changes_nothing() const {
    return shape_.length == shape_.resized && shape_.reduction == 1 && !shape_.reversed;
  }
  // Known only with a reduction.
  [[nodiscard]] const WaveGains& gains() const { return gains_; }

 private:
  struct Span {
    int first = 0;
    int taps = 0;
  };

  static Span weigh(const FilterShape& shape, int place, std::span<double> exact);
  Span reduce(Span full, std::span<const double> exact, int reduction, std::span<double> reduced);
  void store(int pixel, Span span, std::span<const double> exact);

  FilterShape shape_;
  int begin_ = 0;
  int end_ = 0;
  int most_taps_ = 0;
  int padded_taps_ = 0;
  WaveGains gains_{};
  std::vector<Span> spans_;
  std::vector<std::int16_t> weights_;  // each pixel's, and then their corrections
  Scratch<double> exact_;
};

}  // namespace funnel::image
