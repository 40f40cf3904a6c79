#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>

#include "support/test_images.hpp"

namespace funnel::test {
namespace {

constexpr int kSide = 16;

// Height and width: shrinking, growing, one of each, unchanged, and single rows and columns.
constexpr std::pair<int, int> kSizes[] = {{64, 32}, {75, 103}, {7, 5},   {9, 70}, {70, 9}, {16, 16},
                                          {16, 50}, {5, 16},   {1, 200}, {40, 1}, {1, 1}};

TEST(Resize, AveragesWhereItShrinksAndInterpolatesWhereItGrows) {
  StageFixture resize("resize.opencv", {.image_size = kSide});
  for (const auto& [height, width] : kSizes) {
    const Data image = noise_image(height, width);
    EXPECT_LE(largest_difference(resize.run(image).output, reference_resize(image, kSide)), 1)
        << height << " x " << width;
  }
}

TEST(Resize, SamplesBilinearlyWithoutAntialiasing) {
  StageFixture resize("resize.opencv", {.params = {{"antialias", "false"}}, .image_size = kSide});
  for (const auto& [height, width] : kSizes) {
    const Data image = noise_image(height, width);
    EXPECT_LE(largest_difference(resize.run(image).output, reference_resize(image, kSide, false)),
              1)
        << height << " x " << width;
  }
}

TEST(Resize, KeepsTheShareOfThinLines) {
  const Data lines =
      paint(4, 5 * kSide, [](int, int x) { return x % 5 == 0 ? Rgb{250, 100, 0} : Rgb{0, 0, 0}; });
  StageFixture resize("resize.opencv", {.image_size = kSide});
  EXPECT_EQ(largest_difference(resize.run(lines).output, flat_image(kSide, kSide, {50, 20, 0})), 0);
}

TEST(Resize, CropKeepsTheCentralSquare) {
  StageFixture resize("resize.opencv", {.params = {{"fit", "crop"}}, .image_size = kSide});
  const Data wide = noise_image(40, 70);
  EXPECT_LE(largest_difference(resize.run(wide).output,
                               reference_resize(region(wide, 0, 15, 40, 40), kSide)),
            1);
  const Data small_and_tall = noise_image(21, 10);
  EXPECT_LE(largest_difference(resize.run(small_and_tall).output,
                               reference_resize(region(small_and_tall, 5, 0, 10, 10), kSide)),
            1);
}

TEST(Resize, DeclaresItsShapeAndLibrary) {
  const Data declared{make_stage_spec("resize.opencv", {.image_size = 68}).output};
  EXPECT_EQ(declared.shape(), (Shape{68, 68, 3}));
  EXPECT_THAT(StageFixture("resize.opencv").facts().at("library"), testing::StartsWith("OpenCV "));
}

}  // namespace
}  // namespace funnel::test
