// The arithmetic that the back ends are judged by.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "conv/networks.hpp"
#include "funnel/cpp/context.hpp"
#include "model/numbers.hpp"
#include "model/reference.hpp"

namespace funnel::model {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const FeatureMap kImage{1, 3, {224, 224}};

Sizes total_of(const std::string& json) {
  Sizes total;
  for (const Shape& layer : network_from(json, kImage).layers) {
    total.flops += sizes_of(layer).flops;
    total.w += sizes_of(layer).w;
  }
  return total;
}

// torchvision's counts, less the last dense layer and the batch norms.
TEST(Networks, HaveTheWorkAndWeightsOfTorchvisions) {
  EXPECT_EQ(total_of(R"("resnet18")").flops, 2 * 1'813'561'344.0);
  EXPECT_EQ(total_of(R"("resnet18")").w, 11'689'512 - 513'000 - 9'600);
  EXPECT_EQ(total_of(R"("resnet50")").flops, 2 * 4'087'136'256.0);
  EXPECT_EQ(total_of(R"("resnet50")").w, 25'557'032 - 2'049'000 - 53'120);
}

TEST(Networks, ChainTheLayersOfAList) {
  const Network network = network_from(
      R"([{"filters": 8, "stride": 2}, {"filters": 8, "kernel": [1, 5], "groups": 4, "count": 2}])",
      kImage);
  ASSERT_EQ(network.layers.size(), 3);
  EXPECT_EQ(std::get<ConvShape>(network.layers[2]),
            (ConvShape{1, 8, 8, {112, 112}, {1, 5}, {1, 1}, {0, 2}, 4}));
}

TEST(Networks, NameAMistake) {
  for (const auto& [json, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"("resnet51")", "must be resnet18, resnet50 or a list"},
           {"[]", "must be resnet18, resnet50 or a list"},
           {R"(["resnet18", "resnet50"])", R"(go under "sweep")"},
           {R"([{}, {"filter": 8}])", R"(network[1]: unknown key "filter")"},
           {R"([{"kernel": 2.5}])", "kernel must be a whole number"},
           {R"([{"groups": 2}])", "groups must divide both its 3 channels"},
           {R"([{"kernel": 300, "padding": 0}])", "larger than its padded input of 224×224"}}) {
    EXPECT_THAT([text = json] { network_from(text, kImage); },
                ThrowsMessage<BadInput>(HasSubstr(cause)));
  }
}

TEST(Shapes, CountARecurrentStacksProducts) {
  // Two layers of four gates: 4 × 5 × (3 + 5) and 4 × 5 × (5 + 5) products for each of 2 × 7 rows.
  EXPECT_EQ(sizes_of(RnnShape{Cell::lstm, 2, 7, 3, 5, 2}).flops, 2 * 14 * (160 + 200));
  EXPECT_THROW(sizes_of(GemmShape{1 << 30, 1 << 30, 1}), BadInput);
}

TEST(Reference, MultipliesMatrices) {
  const Solved solved = solve(GemmShape{1, 3, 2}, {{1, 2}, {1, 2, 3, 4, 5, 6}, {1, 0, -1}});
  EXPECT_THAT(solved.y, ElementsAre(9, 12, 15));
  EXPECT_THAT(solved.dx, ElementsAre(-2, -2));
  EXPECT_THAT(solved.dw, ElementsAre(1, 0, -1, 2, 0, -2));
}

TEST(Reference, CorrelatesWithPaddingAndStride) {
  const ConvShape row{1, 1, 1, {1, 4}, {1, 3}, {1, 2}, {0, 1}};
  const Solved solved = solve(row, {{1, 2, 3, 4}, {1, 10, 100}, {1, 2}});
  EXPECT_THAT(solved.y, ElementsAre(210, 432));
  EXPECT_THAT(solved.dx, ElementsAre(10, 102, 20, 200));
  EXPECT_THAT(solved.dw, ElementsAre(4, 7, 10));
}

TEST(Reference, OrdersTheGatesAsPyTorchDoes) {
  const auto sigmoid = [](double value) { return 1 / (1 + std::exp(-value)); };
  const Values lstm{0.1, 0.2, 0.3, 0.4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  EXPECT_THAT(
      solve(RnnShape{Cell::lstm}, {{1}, lstm, {1}}).y,
      ElementsAre(DoubleNear(sigmoid(0.4) * std::tanh(sigmoid(0.1) * std::tanh(0.3)), 1e-12)));
  const Values gru{0.1, 0.2, 0.3, 0, 0, 0, 0, 0, 0, 0, 0, 0.5};
  EXPECT_THAT(
      solve(RnnShape{Cell::gru}, {{1}, gru, {1}}).y,
      ElementsAre(DoubleNear((1 - sigmoid(0.2)) * std::tanh(0.3 + (sigmoid(0.1) * 0.5)), 1e-12)));
}

std::uint16_t bits_of(float value, std::uint32_t dtype) {
  std::uint16_t bits = 0;
  std::memcpy(&bits, encoded({&value, 1}, dtype).data(), sizeof bits);
  return bits;
}

TEST(Numbers, RoundToTheNearestWithTiesToEven) {
  EXPECT_EQ(bits_of(-2, FUNNEL_DTYPE_FLOAT16), 0xC000);
  EXPECT_EQ(bits_of(1 + 0x1p-11F, FUNNEL_DTYPE_FLOAT16), 0x3C00);
  EXPECT_EQ(bits_of(1 + 0x3p-11F, FUNNEL_DTYPE_FLOAT16), 0x3C02);
  EXPECT_EQ(bits_of(0x1p-24F, FUNNEL_DTYPE_FLOAT16), 0x0001);
  EXPECT_EQ(bits_of(1 + 0x1p-8F, FUNNEL_DTYPE_BFLOAT16), 0x3F80);
  EXPECT_EQ(bits_of(1 + 0x3p-8F, FUNNEL_DTYPE_BFLOAT16), 0x3F82);
}

}  // namespace
}  // namespace funnel::model
