#include "image/resize/filter_weights.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace funnel::image {
namespace {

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
double cubic(double x) {
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2;
}

// Halves go away from zero.
int nearest_whole(double value) { return static_cast<int>(value + std::copysign(0.5, value)); }

double centre_of(const FilterShape& shape, int place, double step) {
  if (shape.filter != Filter::kGrowingArea) {
    return (place + 0.5) * step - 0.5;
  }
  const double scale = static_cast<double>(shape.resized) / shape.length;
  const int pixel = static_cast<int>(place * (1 / scale));
  const double beyond = static_cast<float>(place + 1 - (pixel + 1) * scale);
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
  weights_.assign(2 * spans_.size() * padded_taps_, 0);
  gains_ = {};
  begin_ = std::numeric_limits<int>::max();
  end_ = 0;

  const std::span<double> room = exact_.take(full_taps + most_taps_);
  for (int pixel = 0; pixel < shape.target; ++pixel) {
    const int place = shape.skipped + (shape.reversed ? shape.target - 1 - pixel : pixel);
    const Span full = weigh(shape, place, room.first(full_taps));
    if (shape.reduction == 1) {
      store(pixel, full, room);
    } else {
      const std::span<double> reduced = room.subspan(full_taps);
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
                                         std::span<double> exact) {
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
  const double highest = shape.filter == Filter::kArea ? 1 : radius;
  double total = 0;
  for (int tap = 0; tap < taps; ++tap) {
    const double distance = std::abs(first + tap - centre);
    total += exact[tap] = shape.filter == Filter::kBicubic ? cubic(distance * (2 / radius))
                                                           : std::min(radius - distance, highest);
  }
  for (double& weight : exact.first(taps)) {
    weight *= 1 / total;
  }
  return {shape.start + first, taps};
}

// Takes each block's weights apart into waves, and adds the lowest up again at fewer points.
FilterWeights::Span FilterWeights::reduce(Span full, std::span<const double> exact, int reduction,
                                          std::span<double> reduced) {
  const int points = 8 / reduction;
  const auto& waves = block_waves();
  const int end = full.first + full.taps;
  int taps = 0;
  for (int x = full.first; x < end;) {
    WaveGains amplitudes{};
    for (const int block_end = std::min(x / 8 * 8 + 8, end); x < block_end; ++x) {
      for (int wave = 0; wave < 8; ++wave) {
        amplitudes[wave] += static_cast<float>(exact[x - full.first]) * waves[8][x % 8][wave];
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
void FilterWeights::store(int pixel, Span span, std::span<const double> exact) {
  constexpr int kWhole = 1 << kWeightBits;
  spans_[pixel] = span;
  begin_ = std::min(begin_, span.first);
  end_ = std::max(end_, span.first + span.taps);
  std::int16_t* const weights = &weights_[std::size_t{2} * pixel * padded_taps_];
  double sum = 0;
  for (int tap = 0, given = 0; tap < span.taps; ++tap) {
    sum += exact[tap];
    const int weight = (tap + 1 == span.taps ? kWhole : nearest_whole(sum * kWhole)) - given;
    given += weight;
    weights[tap] = static_cast<std::int16_t>(weight);
    weights[padded_taps_ + tap] = static_cast<std::int16_t>(
        nearest_whole(exact[tap] * (kWhole << kCorrectionBits)) - weight * (1 << kCorrectionBits));
  }
}

}  // namespace funnel::image
