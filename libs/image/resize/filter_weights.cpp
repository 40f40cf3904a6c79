#include "image/resize/filter_weights.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace funnel::image {
namespace {

int whole_groups(int count) {
  return (count + FilterWeights::kGroup - 1) / FilterWeights::kGroup * FilterWeights::kGroup;
}

// How far from an output pixel's centre a source pixel's may be, and still count.
double radius_of(Filter filter, double step) {
  switch (filter) {
    case Filter::kBilinear:
      return std::max(step, 1.0);
    case Filter::kBicubic:
      return 2 * std::max(step, 1.0);
    case Filter::kArea:
      return (step + 1) / 2;
    default:
      return 1;
  }
}

// Keys's, with a = -0.5.
float cubic(float x) {
  return x < 1 ? (1.5F * x - 2.5F) * x * x + 1 : ((-0.5F * x + 2.5F) * x - 4) * x + 2;
}

double centre_of(const FilterShape& shape, int place, double step) {
  if (shape.filter != Filter::kGrowingArea) {
    return (place + 0.5) * step - 0.5;
  }
  const double scale = static_cast<double>(shape.resized) / shape.length;
  const int pixel = static_cast<int>(place * (1 / scale));
  const auto beyond = static_cast<float>(place + 1 - (pixel + 1) * scale);
  return std::min<double>(pixel + (beyond <= 0 ? 0 : beyond - std::floor(beyond)),
                          shape.length - 1);
}

// By the number of points in a block, by point, and by frequency.
const auto& block_waves() {
  static const auto waves = [] {
    std::array<std::array<WaveGains, 8>, 9> made{};
    for (const int points : {1, 2, 4, 8}) {
      for (int point = 0; point < points; ++point) {
        for (int wave = 0; wave < points; ++wave) {
          made[points][point][wave] =
              static_cast<float>(std::cos((point + 0.5) * wave * std::numbers::pi / points) *
                                 std::sqrt(wave == 0 ? 0.125 : 0.25));
        }
      }
    }
    return made;
  }();
  return waves;
}

}  // namespace

void FilterWeights::reshape(const FilterShape& shape) {
  if (shape == shape_) {
    return;
  }
  shape_ = {};  // in case memory runs out
  const double radius = radius_of(shape.filter, static_cast<double>(shape.length) / shape.resized);
  const int full_taps = std::min(static_cast<int>(std::ceil(2 * radius)), shape.length);
  most_taps_ = shape.reduction == 1 ? full_taps : (full_taps + 14) / 8 * 8 / shape.reduction;
  padded_taps_ = whole_groups(most_taps_);
  spans_.assign(whole_groups(shape.target), {});
  weights_.assign(spans_.size() * padded_taps_, 0);
  gains_ = {};
  begin_ = std::numeric_limits<int>::max();
  end_ = 0;

  const std::span<float> room = exact_.take(full_taps + most_taps_);
  for (int pixel = 0; pixel < shape.target; ++pixel) {
    const int place = shape.skipped + (shape.reversed ? shape.target - 1 - pixel : pixel);
    const Span full = weigh(shape, place, room.first(full_taps));
    if (shape.reduction == 1) {
      store(pixel, full, room);
    } else {
      const std::span<float> reduced = room.subspan(full_taps);
      store(pixel, reduce(full, room, shape.reduction, reduced), reduced);
    }
  }
  for (Span& span : std::span(spans_).first(shape.target)) {
    span.first -= begin_;
  }
  for (float& gain : gains_) {
    gain /= static_cast<float>(shape.target);
  }
  gains_[0] = 1.0F / 8;  // as if the blocks were all alike, as they are along a stripe
  shape_ = shape;
}

// The weights add up to 1.
FilterWeights::Span FilterWeights::weigh(const FilterShape& shape, int place,
                                         std::span<float> exact) {
  if (shape.length == shape.resized) {
    exact[0] = 1;
    return {shape.start + place, 1};
  }
  const double step = static_cast<double>(shape.length) / shape.resized;
  const double radius = radius_of(shape.filter, step);
  const double centre = centre_of(shape, place, step);
  const int first = static_cast<int>(std::max(centre - radius + 1, 0.0));
  const int end = std::min(static_cast<int>(std::ceil(centre + radius)), shape.length);
  const int taps = std::min(end - first, static_cast<int>(exact.size()));
  const auto reach = static_cast<float>(radius);
  const auto offset = static_cast<float>(first - centre);
  const float highest = shape.filter == Filter::kArea ? 1 : reach;
  float total = 0;
  for (int tap = 0; tap < taps; ++tap) {
    const float distance = std::abs(offset + static_cast<float>(tap));
    total += exact[tap] = shape.filter == Filter::kBicubic ? cubic(distance * (2 / reach))
                                                           : std::min(reach - distance, highest);
  }
  for (float& weight : exact.first(taps)) {
    weight *= 1 / total;
  }
  return {shape.start + first, taps};
}

// Takes each block's weights apart into waves, and adds the lowest up again at fewer points.
FilterWeights::Span FilterWeights::reduce(Span full, std::span<const float> exact, int reduction,
                                          std::span<float> reduced) {
  const int points = 8 / reduction;
  const auto& waves = block_waves();
  const int end = full.first + full.taps;
  int taps = 0;
  for (int x = full.first; x < end;) {
    WaveGains amplitudes{};
    for (const int block_end = std::min(x / 8 * 8 + 8, end); x < block_end; ++x) {
      for (int wave = 0; wave < 8; ++wave) {
        amplitudes[wave] += exact[x - full.first] * waves[8][x % 8][wave];
      }
    }
    for (int wave = 0; wave < 8; ++wave) {
      gains_[wave] += amplitudes[wave] * amplitudes[wave];
    }
    for (int point = 0; point < points; ++point) {
      float sum = 0;
      for (int wave = 0; wave < points; ++wave) {
        sum += amplitudes[wave] * waves[points][point][wave];
      }
      reduced[taps++] = sum * static_cast<float>(reduction);
    }
  }
  return {full.first / 8 * points, taps};
}

// Rounding the running sum, not each weight, keeps a flat colour exactly as it is.
void FilterWeights::store(int pixel, Span span, std::span<const float> exact) {
  constexpr int kWhole = 1 << kWeightBits;
  spans_[pixel] = span;
  begin_ = std::min(begin_, span.first);
  end_ = std::max(end_, span.first + span.taps);
  std::int16_t* weight = &weights_[static_cast<std::size_t>(pixel) * padded_taps_];
  double sum = 1;  // keeps it above 0, where truncating is rounding down
  int given = kWhole;
  for (const float share : exact.first(span.taps - 1)) {
    sum += share;
    const int due = (static_cast<int>(sum * 2 * kWhole) + 1) / 2;
    *weight++ = static_cast<std::int16_t>(due - given);
    given = due;
  }
  *weight = static_cast<std::int16_t>(2 * kWhole - given);
}

}  // namespace funnel::image
