// The stage's random choices are read back from its output: a picture whose red is x and whose
// green is y shows where each output pixel came from.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "image/random.hpp"
#include "support/test_images.hpp"

namespace funnel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::Gt;
using testing::Le;
using testing::Lt;
using testing::Pair;

using Params = std::map<std::string, std::string>;

// The parts that are on by default are off unless named.
StageOptions only(Params params, int image_size = 32) {
  params.insert({{"crop", "false"}, {"flip", "false"}});
  return {.params = std::move(params), .image_size = image_size};
}

Params every_part() {
  return {{"rotate_degrees", "20"}, {"zoom", "0.2"}, {"jitter", "0.4"}, {"jitter_hue", "0.1"}};
}

Data coordinates_image(int height, int width) {
  return paint(height, width, [](int y, int x) { return Rgb{x, y, 255}; });
}

struct Box {
  int top;
  int left;
  int height;
  int width;
  bool operator==(const Box&) const = default;
};

// Exact when the crop was enlarged, since the corner pixels are then the crop's own.
Box crop_shown_by(const Data& output) {
  const Rgb first = pixel(output, 0, 0);
  const Rgb last = pixel(output, height_of(output) - 1, width_of(output) - 1);
  return {first[1], first[0], last[1] - first[1] + 1, last[0] - first[0] + 1};
}

// The values stay from low to high, and come within slack of both.
void expect_spread(const std::vector<double>& values, double low, double high, double slack) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  const double rounding = slack / 2;
  EXPECT_THAT(*least, AllOf(Ge(low - rounding), Le(low + slack)));
  EXPECT_THAT(*most, AllOf(Ge(high - slack), Le(high + rounding)));
}

double luma(const Rgb& colour) { return 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2]; }

// From -0.5 to 0.5, with red at 0.
double hue_in_turns(const Rgb& colour) {
  const auto [least, most] = std::minmax_element(colour.begin(), colour.end());
  const auto top = most - colour.begin();
  const double lean = colour[(top + 1) % 3] - colour[(top + 2) % 3];
  return std::remainder((2.0 * static_cast<double>(top) + lean / (*most - *least)) / 6, 1.0);
}

TEST(AugmentRandom, IsSplitMix64) {
  image::Random random(0);
  EXPECT_EQ(random.next(), 0xE220A8397B1DCDAFU);
  EXPECT_EQ(random.next(), 0x6E789E6AA1B965F4U);
}

TEST(Augment, DependsOnTheSeedAlone) {
  const StageOptions options{.params = every_part(), .image_size = 32};
  const Data image = noise_image(40, 50);
  StageFixture used("augment.opencv", options);
  used.run(noise_image(90, 20), 3);
  const Data expected = StageFixture("augment.opencv", options).run(image, 7).output;
  EXPECT_EQ(used.run(image, 7).output.bytes, expected.bytes);
  EXPECT_NE(used.run(image, 8).output.bytes, expected.bytes);
}

TEST(Augment, ASeedChoosesTheSameCropEverywhere) {
  StageFixture augment("augment.opencv", only({{"crop", "true"}}, 100));
  // Worked out from the definitions of the generator and the crop.
  EXPECT_EQ(crop_shown_by(augment.run(coordinates_image(80, 100), 1).output), (Box{23, 7, 51, 66}));
}

TEST(Augment, CropsCoverTheRangeOfAreasAndRatios) {
  StageFixture augment("augment.opencv", only({{"crop", "true"}, {"crop_min_area", "0.3"}}, 100));
  const Data image = coordinates_image(100, 100);
  std::vector<double> areas;
  std::vector<double> ratios;
  std::vector<double> places;
  for (int seed = 0; seed < 500; ++seed) {
    const Box box = crop_shown_by(augment.run(image, seed).output);
    areas.push_back(box.width * box.height / 1e4);
    ratios.push_back(static_cast<double>(box.width) / box.height);
    if (box.width < 100 && box.height < 100) {
      places.push_back((box.left / (100.0 - box.width) + box.top / (100.0 - box.height)) / 2);
    }
  }
  expect_spread(areas, 0.3, 1, 0.05);
  expect_spread(ratios, 3.0 / 4, 4.0 / 3, 0.05);
  expect_spread(places, 0, 1, 0.1);
}

TEST(Augment, ShrinksItsCropWithAntialiasing) {
  StageFixture large("augment.opencv", only({{"crop", "true"}}, 100));
  StageFixture small("augment.opencv", only({{"crop", "true"}}, 12));
  const Data noise = noise_image(80, 100);
  for (int seed = 0; seed < 5; ++seed) {
    const Box box = crop_shown_by(large.run(coordinates_image(80, 100), seed).output);
    const Data crop = region(noise, box.top, box.left, box.height, box.width);
    EXPECT_LE(largest_difference(small.run(noise, seed).output, reference_resize(crop, 12)), 1);
  }
}

TEST(Augment, CropsTheCentreWhenNoRegionFits) {
  StageFixture augment("augment.opencv", only({{"crop", "true"}}));
  EXPECT_EQ(crop_shown_by(augment.run(coordinates_image(6, 200)).output), (Box{0, 96, 6, 8}));
  EXPECT_EQ(crop_shown_by(augment.run(coordinates_image(200, 6)).output), (Box{96, 0, 8, 6}));
  EXPECT_EQ(crop_shown_by(augment.run(coordinates_image(1, 1)).output), (Box{0, 0, 1, 1}));
}

TEST(Augment, FlipMirrorsHalfOfTheImagesAndLeavesTheCropAlone) {
  const Data image = noise_image(9, 13);
  for (const char* crop : {"true", "false"}) {
    StageFixture plain("augment.opencv", only({{"crop", crop}}, 11));
    StageFixture flipping("augment.opencv", only({{"crop", crop}, {"flip", "true"}}, 11));
    int flipped = 0;
    for (int seed = 0; seed < 200; ++seed) {
      const Data unflipped = plain.run(image, seed).output;
      const Data output = flipping.run(image, seed).output;
      if (output.bytes != unflipped.bytes) {
        ASSERT_EQ(output.bytes, mirrored(unflipped).bytes);
        ++flipped;
      }
    }
    EXPECT_THAT(flipped, AllOf(Gt(75), Lt(125)));
  }
}

TEST(Augment, WithEveryPartOffGivesItsInput) {
  const Data image = noise_image(9, 13);
  EXPECT_EQ(largest_difference(StageFixture("augment.opencv", only({})).run(image).output, image),
            0);
}

TEST(Augment, RotatesAndZoomsAboutTheCentre) {
  StageFixture augment("augment.opencv", only({{"rotate_degrees", "30"}, {"zoom", "0.25"}}));
  const Data image = coordinates_image(161, 201);
  std::vector<double> degrees;
  std::vector<double> zooms;
  for (int seed = 0; seed < 100; ++seed) {
    const Data output = augment.run(image, seed).output;
    ASSERT_EQ(pixel(output, 80, 100), (Rgb{100, 80, 255}));
    // Where a step to the right, and a step down, lead in the input.
    const double right_x = (pixel(output, 80, 150)[0] - pixel(output, 80, 50)[0]) / 100.0;
    const double right_y = (pixel(output, 80, 150)[1] - pixel(output, 80, 50)[1]) / 100.0;
    EXPECT_NEAR((pixel(output, 130, 100)[0] - pixel(output, 30, 100)[0]) / 100.0, -right_y, 0.021);
    EXPECT_NEAR((pixel(output, 130, 100)[1] - pixel(output, 30, 100)[1]) / 100.0, right_x, 0.021);
    degrees.push_back(std::atan2(right_y, right_x) * 180 / std::numbers::pi);
    zooms.push_back(1 / std::hypot(right_x, right_y));
    if (zooms.back() < 0.9) {
      EXPECT_EQ(pixel(output, 0, 0), (Rgb{0, 0, 0}));
    }
  }
  expect_spread(degrees, -30, 30, 4);
  expect_spread(zooms, 0.75, 1.25, 0.04);
}

// Nothing clips in this picture, so the three changes commute: the mean gives the brightness, the
// greys then give the contrast, and the coloured pixel the saturation.
TEST(Augment, JitterScalesBrightnessContrastAndSaturation) {
  const Data image = Data::image(1, 3, {70, 70, 70, 150, 150, 150, 140, 100, 80});
  const auto mean_luma = [](const Data& row) {
    return (luma(pixel(row, 0, 0)) + luma(pixel(row, 0, 1)) + luma(pixel(row, 0, 2))) / 3;
  };
  StageFixture augment("augment.opencv", only({{"jitter", "0.3"}}));
  std::vector<double> brightness;
  std::vector<double> contrast;
  std::vector<double> saturation;
  for (int seed = 0; seed < 200; ++seed) {
    const Data output = augment.run(image, seed).output;
    const Rgb colour = pixel(output, 0, 2);
    const double grey_gain = (luma(pixel(output, 0, 1)) - luma(pixel(output, 0, 0))) / 80;
    brightness.push_back(mean_luma(output) / mean_luma(image));
    contrast.push_back(grey_gain / brightness.back());
    saturation.push_back((colour[0] - colour[2]) / 60.0 / grey_gain);
    EXPECT_NEAR(hue_in_turns(colour), hue_in_turns(pixel(image, 0, 2)), 0.015);
  }
  expect_spread(brightness, 0.7, 1.3, 0.03);
  expect_spread(contrast, 0.7, 1.3, 0.06);
  expect_spread(saturation, 0.7, 1.3, 0.12);
}

TEST(Augment, JitterClipsInsteadOfWrapping) {
  StageFixture augment("augment.opencv", only({{"jitter", "0.3"}}));
  for (int seed = 0; seed < 30; ++seed) {
    const Data output = augment.run(Data::image(1, 2, {0, 0, 0, 255, 255, 255}), seed).output;
    EXPECT_LT(output.bytes.front(), 60);
    EXPECT_GT(output.bytes.back(), 145);
  }
}

TEST(Augment, HueJitterTurnsOnlyTheHue) {
  StageFixture augment("augment.opencv", only({{"jitter_hue", "0.25"}}));
  std::vector<double> turns;
  for (int seed = 0; seed < 100; ++seed) {
    const Rgb colour = pixel(augment.run(flat_image(2, 3, {200, 40, 40}), seed).output, 1, 2);
    EXPECT_NEAR(*std::max_element(colour.begin(), colour.end()), 200, 1);
    EXPECT_NEAR(*std::min_element(colour.begin(), colour.end()), 40, 1);
    turns.push_back(hue_in_turns(colour));
  }
  expect_spread(turns, -0.25, 0.25, 0.03);
}

TEST(Augment, ReportsEachEnabledPart) {
  const Data image = noise_image(20, 20);
  const auto part = [](const char* name) { return Pair(name, Ge(0)); };
  EXPECT_THAT(StageFixture("augment.opencv").run(image).part_seconds,
              ElementsAre(part("crop"), part("flip")));
  EXPECT_THAT(StageFixture("augment.opencv", {.params = every_part()}).run(image).part_seconds,
              ElementsAre(part("crop"), part("flip"), part("jitter"), part("rotate_zoom")));
}

TEST(Augment, DeclaresTheInputsShapeWithoutTheCrop) {
  StageOptions options{.image_size = 68, .input = image_format(20, 30)};
  EXPECT_EQ(Data{make_stage_spec("augment.opencv", options).output}.shape(), (Shape{68, 68, 3}));
  options.params["crop"] = "false";
  EXPECT_EQ(Data{make_stage_spec("augment.opencv", options).output}.shape(), (Shape{20, 30, 3}));
}

}  // namespace
}  // namespace funnel::test
