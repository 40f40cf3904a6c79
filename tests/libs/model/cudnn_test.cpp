// Shows Funnel's descriptors to the real cuDNN, which checks them without a GPU.
#include <gmock/gmock.h>

#include <array>

#include "conv/networks.hpp"
#include "model/cuda/modules/cudnn_descriptors.hpp"

namespace funnel::cuda {
namespace {

using namespace model;
using testing::ElementsAre;

constexpr std::array kPrecisions{Precision::fp32, Precision::tf32, Precision::fp16,
                                 Precision::bf16};

// N, C, H and W, and then their strides.
std::array<int, 8> layout_of(const TensorDesc& tensor) {
  std::array<int, 8> is{};
  cudnnDataType_t type{};
  FUNNEL_CHECKED(cudnnGetTensor4dDescriptor, tensor.get(), &type, is.data(), &is[1], &is[2], &is[3],
                 &is[4], &is[5], &is[6], &is[7]);
  return is;
}

TEST(Cudnn, AgreesOnTheOutputOfEveryLayer) {
  for (const char* network :
       {R"("resnet18")", R"("resnet50")",
        R"([{"filters": 12, "kernel": [3, 2], "stride": [2, 1]}, {"filters": 8, "groups": 4}])"}) {
    for (const Shape& layer : network_from(network, {5, 3, {225, 67}}).layers) {
      for (const Precision precision : kPrecisions) {
        const auto& conv = std::get<ConvShape>(layer);
        const ConvTensors tensors = describe_tensors(conv, precision);
        std::array<int, 4> sizes{};
        FUNNEL_CHECKED(cudnnGetConvolution2dForwardOutputDim,
                       describe_convolution(conv, math_of(precision)).get(), tensors.x.get(),
                       tensors.w.get(), sizes.data(), &sizes[1], &sizes[2], &sizes[3]);
        const std::array<int, 8> y = layout_of(tensors.y);
        EXPECT_THAT(sizes, ElementsAre(y[0], y[1], y[2], y[3]));
        std::size_t bytes = 0;
        FUNNEL_CHECKED(cudnnGetTensorSizeInBytes, tensors.y.get(), &bytes);
        EXPECT_EQ(bytes, sizes_of(conv).y * bytes_of(dtype_of(precision)));
        FUNNEL_CHECKED(cudnnGetFilterSizeInBytes, tensors.w.get(), &bytes);
        EXPECT_EQ(bytes, sizes_of(conv).w * bytes_of(dtype_of(precision)));
      }
    }
  }
}

TEST(Cudnn, IsToldThatChannelsComeLast) {
  const ConvShape conv{2, 3, 4, {5, 7}};
  EXPECT_THAT(layout_of(describe_tensors(conv, Precision::fp16).x),
              ElementsAre(2, 3, 5, 7, 105, 1, 21, 3));
  const Conversion channels_first{{2, 5, 7, 3}, {105, 7, 1, 35}};
  EXPECT_THAT(layout_of(describe_tensor(channels_first)), ElementsAre(2, 3, 5, 7, 105, 35, 7, 1));
}

TEST(Cudnn, MayNotRunFp32AsTf32) {
  cudnnMathType_t math{};
  FUNNEL_CHECKED(cudnnGetConvolutionMathType,
                 describe_convolution({}, math_of(Precision::fp32)).get(), &math);
  EXPECT_EQ(math, CUDNN_FMA_MATH);
}

TEST(Cudnn, TakesEveryRecurrentLayer) {
  const auto dropout = created<DropoutDesc>(cudnnCreateDropoutDescriptor);
  for (const Cell cell : {Cell::plain, Cell::lstm, Cell::gru}) {
    for (const Precision precision : kPrecisions) {
      for (const bool fused : {true, false}) {
        const RnnShape rnn{cell, 3, 4, 5, 500, 2, fused};
        EXPECT_NO_THROW(describe_rnn(rnn, precision, dropout.get()));
        cudnnDataType_t type{};
        cudnnRNNDataLayout_t layout{};
        std::array<int, 3> sizes{};
        std::array<int, 3> lengths{};
        double padding = 0;
        FUNNEL_CHECKED(cudnnGetRNNDataDescriptor, describe_tensors(rnn, precision).y.get(), &type,
                       &layout, sizes.data(), &sizes[1], &sizes[2], 3, lengths.data(), &padding);
        EXPECT_THAT(sizes, ElementsAre(fused ? 4 : 1, 3, 500));
        EXPECT_THAT(lengths, testing::Each(sizes[0]));
      }
    }
  }
}

TEST(Cudnn, RefusalsGiveItsReason) {
  EXPECT_THROW(describe_tensors(ConvShape{1 << 15, 64, 64, {32, 32}}, Precision::fp16),
               OutOfMemory);
  EXPECT_THAT([] { describe_tensors(ConvShape{.batch = 0}, Precision::fp32); },
              testing::ThrowsMessage<std::runtime_error>(
                  testing::HasSubstr("cudnnSetTensor4dDescriptor failed: CUDNN_STATUS_BAD_PARAM")));
}

}  // namespace
}  // namespace funnel::cuda
