// Funnel's shapes in cuDNN's terms. None of this needs a GPU.
#pragma once

#include <cudnn.h>

#include "model/cuda/modules/checked.hpp"
#include "model/engine.hpp"

namespace funnel::cuda {

void check(cudnnStatus_t status, const char* call);

using TensorDesc = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
using FilterDesc = Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor>;
using ConvDesc = Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor>;
using DropoutDesc = Owned<cudnnDropoutDescriptor_t, cudnnDestroyDropoutDescriptor>;
using RnnDesc = Owned<cudnnRNNDescriptor_t, cudnnDestroyRNNDescriptor>;
using SequenceDesc = Owned<cudnnRNNDataDescriptor_t, cudnnDestroyRNNDataDescriptor>;

template <typename Desc>
Desc created(cudnnStatus_t (*create)(typename Desc::pointer*)) {
  typename Desc::pointer raw = nullptr;
  check(create(&raw), "creating a cuDNN object");
  return Desc(raw);
}

// cuDNN's default would let fp32 run as tf32.
cudnnMathType_t math_of(model::Precision precision);

// These throw OutOfMemory for a tensor that is too large for cuDNN, since a smaller batch may do.
TensorDesc describe_tensor(const model::Conversion& layout);

struct ConvTensors {
  TensorDesc x;
  TensorDesc y;
  FilterDesc w;
};
ConvTensors describe_tensors(const model::ConvShape& conv, model::Precision precision,
                             cudnnTensorFormat_t layout = CUDNN_TENSOR_NHWC);
ConvDesc describe_convolution(const model::ConvShape& conv, cudnnMathType_t math);

// For one call.
struct RnnTensors {
  SequenceDesc x;
  SequenceDesc y;
  TensorDesc state;
};
RnnTensors describe_tensors(const model::RnnShape& rnn, model::Precision precision);
RnnDesc describe_rnn(const model::RnnShape& rnn, model::Precision precision,
                     cudnnDropoutDescriptor_t dropout,
                     cudnnRNNAlgo_t algorithm = CUDNN_RNN_ALGO_STANDARD);

}  // namespace funnel::cuda
