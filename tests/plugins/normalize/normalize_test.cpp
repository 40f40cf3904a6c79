#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "support/test_images.hpp"

namespace funnel::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

// Less than one vector, whole vectors, and vectors with a remainder.
constexpr std::pair<int, int> kSizes[] = {{1, 1}, {3, 5}, {8, 16}, {37, 29}};

std::vector<float> reference_tensor(const Data& image, bool channels_first) {
  constexpr std::array kMean{0.485, 0.456, 0.406};
  constexpr std::array kStd{0.229, 0.224, 0.225};
  const std::size_t pixels = image.bytes.size() / 3;
  std::vector<float> tensor(image.bytes.size());
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    const std::size_t channel = i % 3;
    tensor[channels_first ? channel * pixels + i / 3 : i] =
        static_cast<float>((image.bytes[i] / 255.0 - kMean[channel]) / kStd[channel]);
  }
  return tensor;
}

TEST(Normalize, MapsBlackAndWhiteToTheKnownExtremes) {
  const Data black_then_white = Data::image(1, 2, {0, 0, 0, 255, 255, 255});
  EXPECT_THAT(StageFixture("normalize.native").run(black_then_white).output.as<float>(),
              Pointwise(FloatNear(1e-4), {-2.1179F, 2.2489F, -2.0357F, 2.4286F, -1.8044F, 2.64F}));
}

TEST(Normalize, PutsChannelsFirstByDefault) {
  StageFixture normalize("normalize.native");
  for (const auto& [height, width] : kSizes) {
    const Data image = noise_image(height, width);
    const Data tensor = normalize.run(image).output;
    EXPECT_EQ(tensor.shape(), (Shape{3, height, width}));
    EXPECT_EQ(tensor.format.layout, FUNNEL_LAYOUT_CHW);
    EXPECT_THAT(tensor.as<float>(), Pointwise(FloatNear(1e-6), reference_tensor(image, true)));
  }
}

TEST(Normalize, KeepsChannelsLastOnRequest) {
  StageFixture normalize("normalize.native", {.params = {{"layout", "hwc"}}});
  for (const auto& [height, width] : kSizes) {
    const Data image = noise_image(height, width);
    const Data tensor = normalize.run(image).output;
    EXPECT_EQ(tensor.shape(), (Shape{height, width, 3}));
    EXPECT_EQ(tensor.format.layout, FUNNEL_LAYOUT_HWC);
    EXPECT_THAT(tensor.as<float>(), Pointwise(FloatNear(1e-6), reference_tensor(image, false)));
  }
}

TEST(Normalize, DeclaresItsShapeFromTheInput) {
  const Data fixed{make_stage_spec("normalize.native", {.input = image_format(20, 30)}).output};
  EXPECT_EQ(fixed.shape(), (Shape{3, 20, 30}));
  EXPECT_EQ(fixed.format.kind, FUNNEL_KIND_TENSOR);
  EXPECT_EQ(fixed.format.dtype, FUNNEL_DTYPE_FLOAT32);
  const Data varying{
      make_stage_spec("normalize.native", {.input = image_format(kVaries, kVaries)}).output};
  EXPECT_EQ(varying.shape(), (Shape{3, kVaries, kVaries}));
}

}  // namespace
}  // namespace funnel::test
