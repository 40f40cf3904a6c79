#include "model/cuda/modules/cudnn_descriptors.hpp"

#include <array>
#include <limits>

namespace funnel::cuda {

namespace {

using namespace model;

// Sizes are bounded by the parameters' ranges and by require_countable.
int narrow(std::int64_t size) { return static_cast<int>(size); }

void require_countable(std::int64_t elements) {
  if (elements > std::numeric_limits<int>::max()) {
    throw OutOfMemory("it needs a tensor of " + std::to_string(elements) +
                      " numbers, and cuDNN takes fewer than 2^31");
  }
}

cudnnDataType_t type_of(std::uint32_t dtype) {
  if (dtype == FUNNEL_DTYPE_FLOAT32) {
    return CUDNN_DATA_FLOAT;
  }
  return dtype == FUNNEL_DTYPE_FLOAT16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

TensorDesc describe_images(std::int64_t batch, Extent size, std::int64_t channels,
                           Precision precision, cudnnTensorFormat_t layout) {
  require_countable(batch * size.height * size.width * channels);
  auto tensor = created<TensorDesc>(cudnnCreateTensorDescriptor);
  FUNNEL_CHECKED(cudnnSetTensor4dDescriptor, tensor.get(), layout, type_of(dtype_of(precision)),
                 narrow(batch), narrow(channels), narrow(size.height), narrow(size.width));
  return tensor;
}

SequenceDesc describe_sequences(const RnnShape& rnn, std::int64_t width, Precision precision) {
  require_countable(rnn.steps_per_call() * rnn.batch * width);
  const std::vector<int> lengths(rnn.batch, narrow(rnn.steps_per_call()));
  auto sequences = created<SequenceDesc>(cudnnCreateRNNDataDescriptor);
  FUNNEL_CHECKED(cudnnSetRNNDataDescriptor, sequences.get(), type_of(dtype_of(precision)),
                 CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, lengths.front(), narrow(rnn.batch),
                 narrow(width), lengths.data(), nullptr);
  return sequences;
}

cudnnRNNMode_t mode_of(Cell cell) {
  if (cell == Cell::plain) {
    return CUDNN_RNN_TANH;
  }
  return cell == Cell::lstm ? CUDNN_LSTM : CUDNN_GRU;
}

}  // namespace

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) {
    return;
  }
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  const std::string cause =
      cudnnGetErrorString(status) + std::string(detail[0] == 0 ? "" : ": ") + detail.data();
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) {
    throw Unsupported(call + (" failed: " + cause));
  }
  fail(call, cause, status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
}

cudnnMathType_t math_of(Precision precision) {
  if (precision == Precision::fp32) {
    return CUDNN_FMA_MATH;
  }
  return precision == Precision::tf32 ? CUDNN_DEFAULT_MATH : CUDNN_TENSOR_OP_MATH;
}

TensorDesc describe_tensor(const Conversion& layout) {
  const auto& [sizes, strides, dtype] = layout;
  require_countable(sizes[0] * sizes[1] * sizes[2] * sizes[3]);
  auto tensor = created<TensorDesc>(cudnnCreateTensorDescriptor);
  // The last axis goes second, where cuDNN looks for channels when it picks a kernel.
  FUNNEL_CHECKED(cudnnSetTensor4dDescriptorEx, tensor.get(), type_of(dtype), narrow(sizes[0]),
                 narrow(sizes[3]), narrow(sizes[1]), narrow(sizes[2]), narrow(strides[0]),
                 narrow(strides[3]), narrow(strides[1]), narrow(strides[2]));
  return tensor;
}

ConvTensors describe_tensors(const ConvShape& conv, Precision precision,
                             cudnnTensorFormat_t layout) {
  require_countable(sizes_of(conv).w);
  ConvTensors tensors;
  tensors.x = describe_images(conv.batch, conv.input, conv.channels, precision, layout);
  tensors.y = describe_images(conv.batch, conv.output(), conv.filters, precision, layout);
  tensors.w = created<FilterDesc>(cudnnCreateFilterDescriptor);
  FUNNEL_CHECKED(cudnnSetFilter4dDescriptor, tensors.w.get(), type_of(dtype_of(precision)), layout,
                 narrow(conv.filters), narrow(conv.channels / conv.groups),
                 narrow(conv.kernel.height), narrow(conv.kernel.width));
  return tensors;
}

ConvDesc describe_convolution(const ConvShape& conv, cudnnMathType_t math) {
  auto described = created<ConvDesc>(cudnnCreateConvolutionDescriptor);
  FUNNEL_CHECKED(cudnnSetConvolution2dDescriptor, described.get(), narrow(conv.padding.height),
                 narrow(conv.padding.width), narrow(conv.stride.height), narrow(conv.stride.width),
                 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  FUNNEL_CHECKED(cudnnSetConvolutionGroupCount, described.get(), narrow(conv.groups));
  FUNNEL_CHECKED(cudnnSetConvolutionMathType, described.get(), math);
  return described;
}

RnnTensors describe_tensors(const RnnShape& rnn, Precision precision) {
  require_countable(rnn.layers * rnn.batch * rnn.hidden);
  RnnTensors tensors;
  tensors.x = describe_sequences(rnn, rnn.input_size, precision);
  tensors.y = describe_sequences(rnn, rnn.hidden, precision);
  tensors.state = created<TensorDesc>(cudnnCreateTensorDescriptor);
  const std::array sizes{narrow(rnn.layers), narrow(rnn.batch), narrow(rnn.hidden)};
  const std::array strides{sizes[1] * sizes[2], sizes[2], 1};
  FUNNEL_CHECKED(cudnnSetTensorNdDescriptor, tensors.state.get(), type_of(dtype_of(precision)), 3,
                 sizes.data(), strides.data());
  return tensors;
}

RnnDesc describe_rnn(const RnnShape& rnn, Precision precision, cudnnDropoutDescriptor_t dropout,
                     cudnnRNNAlgo_t algorithm) {
  auto described = created<RnnDesc>(cudnnCreateRNNDescriptor);
  // A projection as wide as the state means none.
  FUNNEL_CHECKED(cudnnSetRNNDescriptor_v8, described.get(), algorithm, mode_of(rnn.cell),
                 CUDNN_RNN_DOUBLE_BIAS, CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
                 type_of(dtype_of(precision)), CUDNN_DATA_FLOAT, math_of(precision),
                 narrow(rnn.input_size), narrow(rnn.hidden), narrow(rnn.hidden), narrow(rnn.layers),
                 dropout, CUDNN_RNN_PADDED_IO_ENABLED);
  return described;
}

}  // namespace funnel::cuda
