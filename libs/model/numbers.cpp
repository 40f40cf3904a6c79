#include "model/numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

namespace funnel::model {

namespace {

constexpr std::array<const char*, 4> kNames{"fp32", "tf32", "fp16", "bf16"};

std::uint32_t shifted_to_even(std::uint32_t bits, unsigned shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1U)) >> shift;
}

std::uint32_t to_half(float value) {
  constexpr std::uint32_t kInfinity = 0x7c00;
  const std::uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::abs(value);
  if (size < 0x1p-14F) {
    return sign | static_cast<std::uint32_t>(std::nearbyint(size * 0x1p24F));
  }
  const std::uint32_t rebiased = std::bit_cast<std::uint32_t>(size) - ((127U - 15U) << 23U);
  return sign | std::min(shifted_to_even(rebiased, 13), kInfinity);
}

float from_half(std::uint32_t bits) {
  const int exponent = static_cast<int>((bits >> 10U) & 31U);
  const auto fraction = static_cast<float>(bits & 1023U);
  float size = std::ldexp(fraction + (exponent > 0 ? 1024.0F : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) {
    size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
  }
  return (bits & 0x8000U) != 0 ? -size : size;
}

}  // namespace

std::string name_of(Precision precision) { return kNames.at(static_cast<std::size_t>(precision)); }

Precision precision_named(const std::string& name) {
  return static_cast<Precision>(std::ranges::find(kNames, name) - kNames.begin());
}

std::uint32_t dtype_of(Precision precision) {
  switch (precision) {
    case Precision::fp16:
      return FUNNEL_DTYPE_FLOAT16;
    case Precision::bf16:
      return FUNNEL_DTYPE_BFLOAT16;
    default:
      return FUNNEL_DTYPE_FLOAT32;
  }
}

bool is_model_dtype(std::uint32_t dtype) {
  return dtype == FUNNEL_DTYPE_FLOAT32 || dtype == FUNNEL_DTYPE_FLOAT16 ||
         dtype == FUNNEL_DTYPE_BFLOAT16;
}

std::vector<std::byte> encoded(std::span<const float> values, std::uint32_t dtype) {
  if (dtype == FUNNEL_DTYPE_FLOAT32) {
    const std::span<const std::byte> bytes = std::as_bytes(values);
    return {bytes.begin(), bytes.end()};
  }
  std::vector<std::byte> bytes(values.size() * 2);
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto bits = static_cast<std::uint16_t>(
        dtype == FUNNEL_DTYPE_FLOAT16
            ? to_half(values[index])
            : shifted_to_even(std::bit_cast<std::uint32_t>(values[index]), 16));
    std::memcpy(&bytes[2 * index], &bits, sizeof bits);
  }
  return bytes;
}

std::vector<float> decoded(std::span<const std::byte> bytes, std::uint32_t dtype) {
  std::vector<float> values(bytes.size() / bytes_of(dtype));
  if (dtype == FUNNEL_DTYPE_FLOAT32) {
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  for (std::size_t index = 0; index < values.size(); ++index) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, &bytes[2 * index], sizeof bits);
    values[index] = dtype == FUNNEL_DTYPE_FLOAT16
                        ? from_half(bits)
                        : std::bit_cast<float>(std::uint32_t{bits} << 16U);
  }
  return values;
}

std::vector<float> random_values(std::size_t count, float scale, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<float> values(count);
  std::ranges::generate(
      values, [&] { return ((static_cast<float>(random() >> 40U) * 0x1p-23F) - 1) * scale; });
  return values;
}

std::vector<float> transposed(std::span<const float> values, std::int64_t rows,
                              std::int64_t columns) {
  std::vector<float> turned(values.size());
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    const std::int64_t inside = index % (rows * columns);
    turned[index - inside + (inside % columns * rows) + (inside / columns)] = values[index];
  }
  return turned;
}

}  // namespace funnel::model
