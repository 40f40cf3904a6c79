// The back end native at a reduced scale, against a library's full decode and a resize.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "plugins/decode/sample_files.hpp"
#include "support/test_images.hpp"

namespace funnel::test {
namespace {

double decibels_between(const Data& one, const Data& other) {
  double squares = 1;
  for (std::size_t index = 0; index < one.bytes.size(); ++index) {
    squares += std::pow(one.bytes[index] - other.bytes.at(index), 2);
  }
  return 10 * std::log10(255.0 * 255 * static_cast<double>(one.bytes.size()) / squares);
}

Data stripes_of(int width, int height, int across) {
  return paint(height, across, [=](int /*y*/, int x) {
    const int level = x / width % 2 * 255;
    return Rgb{level, level, level};
  });
}

// Stripes, checks or waves, in two colours, of any fineness and contrast.
Data regular_pattern(std::mt19937& random, int side) {
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  const auto level = [&] { return std::array{0, 255, below(256)}[below(3)]; };
  const Rgb ground{level(), level(), level()};
  const Rgb ink{level(), level(), level()};
  const double contrast = 1.0 / (1 + below(5));
  const int width = 1 + below(9);
  const int kind = below(3);
  const double frequency = below(300) / 100.0;
  return paint(side, side, [&](int y, int x) {
    const double share =
        kind == 2 ? (1 + std::sin(x * frequency)) / 2 : (x / width + kind * (y / width)) % 2;
    Rgb colour = ground;
    for (std::size_t channel = 0; channel < 3; ++channel) {
      colour[channel] += static_cast<int>((ink[channel] - ground[channel]) * share * contrast);
    }
    return colour;
  });
}

TEST(DecodeNative, ScaledStaysWithin34DecibelsOnRegularPatterns) {
  std::mt19937 random(1);
  StageFixture library("decode.turbojpeg");
  int reduced = 0;
  for (const int side : {8, 15, 16, 21, 32}) {
    StageFixture resize("resize.native", {.image_size = side});
    StageFixture whole("decode.native", {.params = {{"scaled", "true"}}, .image_size = side});
    StageFixture resizing("decode.native",
                          {.params = {{"scaled", "true"}, {"resize", "true"}}, .image_size = side});
    for (int trial = 0; trial < 30; ++trial) {
      const int stored = trial % 5 == 0 ? 99 : 96;
      const int chroma = 1 + trial % 2;
      const Data file = Data::encoded(jpeg_file(
          trial < 9 ? stripes_of(trial + 1, stored, stored) : regular_pattern(random, stored),
          {.luma_across = chroma, .luma_down = chroma, .progressive = trial % 3 == 0}));
      const Data expected = resize.run(library.run(file).output).output;
      const Data small = whole.run(file).output;
      reduced += width_of(small) < stored ? 1 : 0;
      EXPECT_GE(decibels_between(resizing.run(file).output, expected), 34) << side << " " << trial;
      EXPECT_GE(decibels_between(resize.run(small).output, expected), 34) << side << " " << trial;
    }
  }
  EXPECT_GT(reduced, 15);
}

TEST(DecodeNative, ScaledKeepsAMarginAndWholePixels) {
  const auto shape_for = [](const Data& image, int side) {
    StageFixture stage("decode.native", {.params = {{"scaled", "true"}}, .image_size = side});
    return stage.run(Data::encoded(jpeg_file(image))).output.shape();
  };
  const Data smooth = gradient_image(96, 160);
  EXPECT_EQ(shape_for(smooth, 8), (Shape{12, 20, 3}));
  EXPECT_EQ(shape_for(smooth, 9), (Shape{24, 40, 3}));
  EXPECT_EQ(shape_for(smooth, 33), (Shape{96, 160, 3}));
  EXPECT_EQ(shape_for(gradient_image(98, 160), 8), (Shape{49, 80, 3}));
  EXPECT_EQ(shape_for(stripes_of(2, 96, 160), 30), (Shape{96, 160, 3}));
}

}  // namespace
}  // namespace funnel::test
