#include "prepare/raster.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "funnel/cpp/context.hpp"
#include "image/resize/resizer.hpp"

namespace funnel::prepare {

namespace {

void copy_pixel(const std::uint8_t* from, std::uint64_t from_x, std::uint8_t* to, std::uint64_t x,
                std::uint64_t pixel_bits) {
  if (pixel_bits % 8 == 0) {
    std::copy_n(from + (from_x * pixel_bits / 8), pixel_bits / 8, to + (x * pixel_bits / 8));
    return;
  }
  for (std::uint64_t bit = 0; bit < pixel_bits; ++bit) {
    const std::uint64_t source = (from_x * pixel_bits) + bit;
    const std::uint64_t target = (x * pixel_bits) + bit;
    const unsigned value = (from[source / 8] >> (7 - (source % 8))) & 1U;
    to[target / 8] |= value << (7 - (target % 8));
  }
}

image::FilterWeights filter_between(int source, int target) {
  image::FilterWeights filter;
  filter.reshape({.length = source, .resized = target});
  return filter;
}

template <typename Number>
void blend_numbers(const Raster& stored, Raster& result) {
  constexpr double kScale = 1.0 / (1U << (2U * image::kWeightBits));
  constexpr double kRounding = std::is_integral_v<Number> ? 0.5 : 0;
  const image::FilterWeights across = filter_between(stored.size().width, result.size().width);
  const image::FilterWeights down = filter_between(stored.size().height, result.size().height);
  const std::size_t channels = stored.pixel_bits / 8 / sizeof(Number);
  std::vector<double> sums(stored.width * channels);
  for (int y = 0; y < down.target(); ++y) {
    std::ranges::fill(sums, 0);
    for (int tap = 0; tap < down.taps(y); ++tap) {
      const std::uint8_t* row = stored.row(down.first(y) + tap);
      const double weight = down.weights(y)[tap];
      for (std::size_t index = 0; index < sums.size(); ++index) {
        Number number{};
        std::memcpy(&number, row + (index * sizeof number), sizeof number);
        sums[index] += weight * number;
      }
    }
    std::uint8_t* target = result.row(y);
    for (int x = 0; x < across.target(); ++x) {
      for (std::size_t channel = 0; channel < channels; ++channel, target += sizeof(Number)) {
        double sum = 0;
        for (int tap = 0; tap < across.taps(x); ++tap) {
          sum += across.weights(x)[tap] * sums[((across.first(x) + tap) * channels) + channel];
        }
        const auto number = static_cast<Number>((sum * kScale) + kRounding);
        std::memcpy(target, &number, sizeof number);
      }
    }
  }
}

}  // namespace

Raster::Raster(std::uint64_t columns, std::uint64_t rows, std::uint64_t bits, Sample kind)
    : width(columns),
      height(rows),
      pixel_bits(bits),
      sample(kind),
      row_bytes(((columns * bits) + 7) / 8) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 31U;
  if (row_bytes == 0 || rows == 0 || rows > kMostBytes / row_bytes) {
    throw Skip("its pixels would take nothing, or over 2 GB");
  }
  bytes.resize(row_bytes * rows);
}

image::Size with_shorter_side(image::Size size, int side) {
  const std::int64_t shorter = std::min(size.width, size.height);
  if (side == 0 || shorter <= side) {
    return size;
  }
  return {static_cast<int>(std::int64_t{size.width} * side / shorter),
          static_cast<int>(std::int64_t{size.height} * side / shorter)};
}

Raster nearest_neighbours(const Raster& stored, image::Size size) {
  Raster result(size.width, size.height, stored.pixel_bits, stored.sample);
  for (std::uint64_t y = 0; y < result.height; ++y) {
    const std::uint8_t* from = stored.row(pixel_under(y, stored.height, result.height));
    for (std::uint64_t x = 0; x < result.width; ++x) {
      copy_pixel(from, pixel_under(x, stored.width, result.width), result.row(y), x,
                 stored.pixel_bits);
    }
  }
  return result;
}

Raster blended(const Raster& stored, image::Size size) {
  Raster result(size.width, size.height, stored.pixel_bits, stored.sample);
  if (stored.sample == Sample::kFloat) {
    blend_numbers<float>(stored, result);
  } else if (stored.sample == Sample::kWord) {
    blend_numbers<std::uint16_t>(stored, result);
  } else if (stored.pixel_bits == 24) {
    image::Resizer().resize({stored.bytes.data(), stored.row_bytes},
                            {.box = {0, 0, stored.size().width, stored.size().height},
                             .size = size,
                             .down_first = true},
                            image::ResizeTarget::packed(result.bytes.data(), size.width));
  } else {
    blend_numbers<std::uint8_t>(stored, result);
  }
  return result;
}

}  // namespace funnel::prepare
