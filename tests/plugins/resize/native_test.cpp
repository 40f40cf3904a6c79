#include <gtest/gtest.h>

#include <random>

#include "image/resize/resizer.hpp"
#include "support/test_images.hpp"

namespace funnel::test {
namespace {

using image::Instructions;

// The weight of each input pixel in output pixel `to`, along one side.
std::vector<double> triangle(int from_count, int to, int to_count) {
  const double step = static_cast<double>(from_count) / to_count;
  std::vector<double> weights;
  double total = 0;
  for (int from = 0; from < from_count; ++from) {
    const double distance = std::abs(from + 0.5 - (to + 0.5) * step) / std::max(step, 1.0);
    total += weights.emplace_back(std::max(1 - distance, 0.0));
  }
  for (double& weight : weights) {
    weight /= total;
  }
  return weights;
}

Data defined_resize(const Data& image, image::Size size) {
  const int height = height_of(image);
  const int width = width_of(image);
  return paint(size.height, size.width, [&](int y, int x) {
    const std::vector<double> down = triangle(height, y, size.height);
    const std::vector<double> across = triangle(width, x, size.width);
    std::array<double, 3> sums{};
    for (int row = 0; row < height; ++row) {
      for (int i = 0; down[row] > 0 && i < 3 * width; ++i) {
        sums[i % 3] += down[row] * across[i / 3] * image.bytes[3 * width * row + i];
      }
    }
    const auto rounded = [](double value) { return static_cast<int>(std::lround(value)); };
    return Rgb{rounded(sums[0]), rounded(sums[1]), rounded(sums[2])};
  });
}

Data resized(image::Resizer& resizer, const Data& image, image::Size size,
             image::Filter filter = image::Filter::kBilinear, bool down_first = false) {
  std::vector<std::uint8_t> rgb(size.rgb_bytes());
  resizer.resize({image.bytes.data(), std::size_t{3} * width_of(image)},
                 {.box = {0, 0, width_of(image), height_of(image)},
                  .size = size,
                  .filter = filter,
                  .down_first = down_first},
                 image::ResizeTarget::packed(rgb.data(), size.width));
  return Data::image(size.height, size.width, rgb);
}

// tests/e2e/test_native_pass.py compares every filter with its library's.
TEST(Resizer, EveryVersionGivesTheDefinedPixelsAtAnySize) {
  image::Resizer best;
  image::Resizer portable(Instructions::kPortable);
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (int trial = 0; trial < 200; ++trial) {
    const int height = up_to(trial % 4 == 0 ? 3 : 40);
    const Data image = noise_image(height, up_to(trial % 5 == 0 ? 3 : 110));
    const image::Size size{up_to(24), up_to(12)};
    const bool down_first = up_to(2) == 1;
    const Data made = resized(best, image, size, image::Filter::kBilinear, down_first);
    EXPECT_LE(largest_difference(made, defined_resize(image, size)), 1) << trial;
    const auto filter = static_cast<image::Filter>(up_to(4) - 1);
    EXPECT_EQ(resized(best, image, size, filter, down_first).bytes,
              resized(portable, image, size, filter, down_first).bytes)
        << trial;
  }
}

TEST(Resizer, KeepsAFlatColourAndAnUnchangedSizeExactly) {
  image::Resizer resizer;
  const Rgb colour{255, 1, 128};
  EXPECT_EQ(resized(resizer, flat_image(1, 40'000, colour), {2, 3}).bytes,
            flat_image(3, 2, colour).bytes);
  EXPECT_EQ(resized(resizer, noise_image(9, 21), {21, 9}).bytes, noise_image(9, 21).bytes);
}

TEST(ResizeNative, StretchesCropsOrSamples) {
  const auto run = [](const Data& image, const std::map<std::string, std::string>& params) {
    return StageFixture("resize.native", {.params = params, .image_size = 16}).run(image).output;
  };
  const Data wide = noise_image(40, 70);
  const Data tall = noise_image(21, 10);
  EXPECT_LE(largest_difference(run(wide, {}), defined_resize(wide, {16, 16})), 1);
  EXPECT_EQ(run(wide, {{"fit", "crop"}}).bytes, run(region(wide, 0, 15, 40, 40), {}).bytes);
  EXPECT_EQ(run(tall, {{"fit", "crop"}}).bytes, run(region(tall, 5, 0, 10, 10), {}).bytes);
  EXPECT_LE(
      largest_difference(run(wide, {{"antialias", "false"}}), reference_resize(wide, 16, false)),
      1);
}

}  // namespace
}  // namespace funnel::test
