// cuDNN's legacy two-dimensional convolutions.
#include <algorithm>
#include <array>

#include "cudnn_common.hpp"

using namespace cuda_double;

namespace {

// Each pass computes one of the three tensors from the other two.
enum class Direction : std::uint8_t { forward, backward_data, backward_filter };

struct Convolution {
  Direction pass = Direction::forward;
  Tensor x;
  Tensor w;
  Tensor y;
  std::array<int, 2> padding{};
  std::array<int, 2> stride{};
  std::array<int, 2> dilation{};
  int groups = 0;
  cudnnConvolutionMode_t mode{};
  cudnnMathType_t math{};

  // The input row or column under a filter's tap. One in the padding wraps round to a huge number.
  [[nodiscard]] std::size_t source(std::size_t axis, std::size_t output, std::size_t tap) const {
    const std::size_t step = mode == CUDNN_CONVOLUTION ? w.sizes[axis + 2] - 1 - tap : tap;
    return (output * stride[axis]) + (step * dilation[axis]) - padding[axis];
  }
};

Tensor filter_of(cudnnFilterDescriptor_t descriptor, cudnnTensorFormat_t& format) {
  cudnnDataType_t type{};
  int rank = 0;
  std::array<int, CUDNN_DIM_MAX> dimensions{};
  REAL_CUDNN(cudnnGetFilterNdDescriptor, descriptor, CUDNN_DIM_MAX, &type, &format, &rank,
             dimensions.data());
  require(rank == 4, "the filter does not have four dimensions");
  const Sizes sizes(dimensions.begin(), dimensions.begin() + rank);
  const std::size_t channels = sizes[1];
  const std::size_t taps = sizes[2] * sizes[3];
  return {type_of(type), sizes,
          format == CUDNN_TENSOR_NHWC ? Sizes{channels * taps, 1, sizes[3] * channels, channels}
                                      : Sizes{channels * taps, taps, sizes[3], 1}};
}

void check_shapes(const Convolution& c) {
  require(c.x.sizes[0] == c.y.sizes[0], "the batch sizes of x and y differ");
  require(c.x.sizes[1] == c.w.sizes[1] * c.groups && c.y.sizes[1] == c.w.sizes[0] &&
              c.w.sizes[0] % c.groups == 0,
          "the channels of x, w and y do not agree with %d groups", c.groups);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::size_t padded = c.x.sizes[axis + 2] + (std::size_t{2} * c.padding[axis]);
    const std::size_t reach = ((c.w.sizes[axis + 2] - 1) * c.dilation[axis]) + 1;
    require(padded >= reach && c.y.sizes[axis + 2] == ((padded - reach) / c.stride[axis]) + 1,
            "the height or width of y is not what the convolution gives");
  }
}

Convolution describe(Direction pass, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
                     cudnnConvolutionDescriptor_t descriptor, cudnnTensorDescriptor_t y) {
  cudnnTensorFormat_t format{};
  Convolution c{pass, tensor_of(x), filter_of(w, format), tensor_of(y)};
  int rank = 0;
  cudnnDataType_t compute_type{};
  REAL_CUDNN(cudnnGetConvolutionNdDescriptor, descriptor, 2, &rank, c.padding.data(),
             c.stride.data(), c.dilation.data(), &c.mode, &compute_type);
  REAL_CUDNN(cudnnGetConvolutionGroupCount, descriptor, &c.groups);
  REAL_CUDNN(cudnnGetConvolutionMathType, descriptor, &c.math);
  require(rank == 2 && c.x.sizes.size() == 4 && c.y.sizes.size() == 4,
          "the convolution is not two-dimensional");
  require(compute_type == CUDNN_DATA_FLOAT, "compute type %d is not modelled", compute_type);
  require(c.x.type == c.w.type && c.y.type == c.w.type, "the data types of x, w and y differ");
  const Sizes axes = format == CUDNN_TENSOR_NHWC ? Sizes{0, 2, 3, 1} : Sizes{0, 1, 2, 3};
  require(c.x.packed(axes) && c.y.packed(axes), "x or y is not packed in the filter's layout");
  check_shapes(c);
  return c;
}

// Calls visit(x index, w index) for each product that adds to one element of y.
template <typename Visit>
void for_each_product(const Convolution& c, std::size_t y_index, const Visit& visit) {
  const auto along = [&](std::size_t axis) {
    return y_index / c.y.strides[axis] % c.y.sizes[axis];
  };
  const std::size_t filter = along(1);
  const std::size_t first_channel = filter / (c.w.sizes[0] / c.groups) * c.w.sizes[1];
  const std::size_t x_start = (along(0) * c.x.strides[0]) + (first_channel * c.x.strides[1]);
  const std::size_t y_row = along(2);
  const std::size_t y_column = along(3);
  for (std::size_t r = 0; r < c.w.sizes[2]; ++r) {
    for (std::size_t s = 0; s < c.w.sizes[3]; ++s) {
      const std::size_t row = c.source(0, y_row, r);
      const std::size_t column = c.source(1, y_column, s);
      if (row >= c.x.sizes[2] || column >= c.x.sizes[3]) {
        continue;
      }
      const std::size_t x_index = x_start + (row * c.x.strides[2]) + (column * c.x.strides[3]);
      const std::size_t w_index =
          (filter * c.w.strides[0]) + (r * c.w.strides[2]) + (s * c.w.strides[3]);
      for (std::size_t channel = 0; channel < c.w.sizes[1]; ++channel) {
        visit(x_index + (channel * c.x.strides[1]), w_index + (channel * c.w.strides[1]));
      }
    }
  }
}

// The two tensors that a pass reads, in the order x, w, y, and the one that it writes.
struct Operands {
  Array first;
  Array second;
  Array result;
};

Operands operands_of(const Convolution& c, const void* x, const void* w, const void* y) {
  switch (c.pass) {
    case Direction::forward:
      return {c.x.at("x", x), c.w.at("w", w), c.y.at("y", y)};
    case Direction::backward_data:
      return {c.w.at("w", w), c.y.at("dy", y), c.x.at("dx", x)};
    default:
      return {c.x.at("x", x), c.y.at("dy", y), c.w.at("dw", w)};
  }
}

Floats convolve(const Convolution& c, const Operands& operands, bool tf32) {
  const Floats first = operands.first.values(tf32);
  const Floats second = operands.second.values(tf32);
  Floats sums(operands.result.size());
  for (std::size_t y = 0, count = c.y.count(); y < count; ++y) {
    for_each_product(c, y, [&](std::size_t x, std::size_t w) {
      if (c.pass == Direction::forward) {
        sums[y] += first[x] * second[w];
      } else if (c.pass == Direction::backward_data) {
        sums[x] += first[w] * second[y];
      } else {
        sums[w] += first[x] * second[y];
      }
    });
  }
  return sums;
}

// Each pass has two algorithms: 0 needs no workspace, and 1 is faster and needs some.
constexpr int kAlgorithms = 2;

bool uses_tensor_cores(cudnnMathType_t math) {
  return math == CUDNN_TENSOR_OP_MATH || math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
}

// It differs by pass and by math type, so that using another's size shows.
std::size_t workspace_needed(const Convolution& c, int algorithm, cudnnMathType_t math) {
  const std::size_t extra = (static_cast<std::size_t>(c.pass) * 2) + uses_tensor_cores(math);
  return algorithm == 0 ? 0 : (c.w.count() * sizeof(float)) + (extra * 256);
}

cudnnStatus_t support_for(const Convolution& c, int algorithm) {
  if (!device_supports(c.x.type)) {
    return CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH;
  }
  return algorithm >= 0 && algorithm < kAlgorithms ? CUDNN_STATUS_SUCCESS
                                                   : CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t get_workspace_size(cudnnHandle_t handle, const Convolution& c, int algorithm,
                                 std::size_t* size) {
  binding_of(handle);
  const cudnnStatus_t status = support_for(c, algorithm);
  if (status == CUDNN_STATUS_SUCCESS) {
    *size = workspace_needed(c, algorithm, c.math);
  }
  return status;
}

struct Workspace {
  void* address;
  std::size_t size;
};

cudnnStatus_t execute(cudnnHandle_t handle, const Convolution& c, const void* x, const void* w,
                      const void* y, int algorithm, Workspace workspace, const void* alpha,
                      const void* beta) {
  Stream& stream = binding_of(handle).bound_stream();
  if (const cudnnStatus_t status = support_for(c, algorithm); status != CUDNN_STATUS_SUCCESS) {
    return status;
  }
  submit_delay_if_slow(stream, c.w.strides[1] == 1 ? "NHWC" : "NCHW");
  const Operands operands = operands_of(c, x, w, y);
  const Range scratch = scratch_range("the workspace", workspace.address, workspace.size,
                                      workspace_needed(c, algorithm, c.math));
  const std::size_t products = c.y.count() * (c.w.count() / c.w.sizes[0]);
  const auto run = [=, scale = host_float("alpha", alpha), keep = host_float("beta", beta),
                    tf32 = rounds_to_tf32(c.x.type, c.math),
                    compute = worth_computing(2 * static_cast<double>(products))] {
    scratch.fill_with_nan();
    if (compute) {
      operands.result.set_all(convolve(c, operands, tf32), scale, keep);
    }
  };
  submit(
      stream,
      {{operands.first.range(), operands.second.range()}, {operands.result.range(), scratch}, run});
  return CUDNN_STATUS_SUCCESS;
}

struct Trial {
  int algorithm = 0;
  cudnnMathType_t math{};
  std::size_t memory = 0;
  cudnnStatus_t status{};
};

// Fastest first, and failures last.
std::vector<Trial> trials_of(const Convolution& c, std::size_t workspace_size) {
  std::vector<Trial> trials{{1, c.math}, {0, c.math}, {kAlgorithms, c.math}};
  if (uses_tensor_cores(c.math)) {
    // Default math is tried as well. It wins one pass, to catch a caller who ignores that.
    trials.insert(trials.begin() + (c.pass == Direction::backward_data ? 0 : 1),
                  {1, CUDNN_DEFAULT_MATH});
  }
  for (Trial& trial : trials) {
    trial.memory = workspace_needed(c, trial.algorithm, trial.math);
    trial.status = support_for(c, trial.algorithm);
    if (trial.status == CUDNN_STATUS_SUCCESS && trial.memory > workspace_size) {
      trial.status = CUDNN_STATUS_ALLOC_FAILED;
    }
  }
  std::stable_partition(trials.begin(), trials.end(),
                        [](const Trial& trial) { return trial.status == CUDNN_STATUS_SUCCESS; });
  return trials;
}

// Like the real search, this ruins the output and blocks the host.
template <typename Result>
void find(cudnnHandle_t handle, const Convolution& c, const void* x, const void* w, const void* y,
          Workspace workspace, int requested, int* returned, Result* results) {
  Stream& stream = binding_of(handle).bound_stream();
  require(requested > 0, "no algorithms are requested");
  const Operands operands = operands_of(c, x, w, y);
  const Range scratch =
      scratch_range("the workspace", workspace.address, workspace.size, workspace.size);
  const auto run = [=] {
    scratch.fill_with_nan();
    operands.result.range().fill_with_nan();
  };
  submit(
      stream,
      {{operands.first.range(), operands.second.range()}, {operands.result.range(), scratch}, run});
  finish(stream, stream.submitted());

  const std::vector<Trial> trials = trials_of(c, workspace.size);
  *returned = std::min(requested, static_cast<int>(trials.size()));
  for (int i = 0; i < *returned; ++i) {
    const Trial& trial = trials[i];
    results[i] = {.algo = static_cast<decltype(Result::algo)>(trial.algorithm),
                  .status = trial.status,
                  .time = trial.status == CUDNN_STATUS_SUCCESS ? static_cast<float>(i + 1) : -1,
                  .memory = trial.memory,
                  .determinism = CUDNN_DETERMINISTIC,
                  .mathType = trial.math};
  }
}

}  // namespace

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t yDesc,
    cudnnConvolutionFwdAlgo_t algo, size_t* sizeInBytes) {
  return cudnn_call(__func__, [&] {
    return get_workspace_size(handle, describe(Direction::forward, xDesc, wDesc, convDesc, yDesc),
                              algo, sizeInBytes);
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t dxDesc,
    cudnnConvolutionBwdDataAlgo_t algo, size_t* sizeInBytes) {
  return cudnn_call(__func__, [&] {
    return get_workspace_size(handle,
                              describe(Direction::backward_data, dxDesc, wDesc, convDesc, dyDesc),
                              algo, sizeInBytes);
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnFilterDescriptor_t gradDesc,
    cudnnConvolutionBwdFilterAlgo_t algo, size_t* sizeInBytes) {
  return cudnn_call(__func__, [&] {
    return get_workspace_size(
        handle, describe(Direction::backward_filter, xDesc, gradDesc, convDesc, dyDesc), algo,
        sizeInBytes);
  });
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithmEx(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void* x,
    cudnnFilterDescriptor_t wDesc, const void* w, cudnnConvolutionDescriptor_t convDesc,
    cudnnTensorDescriptor_t yDesc, void* y, int requestedAlgoCount, int* returnedAlgoCount,
    cudnnConvolutionFwdAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSizeInBytes) {
  return cudnn_call(__func__, [&] {
    find(handle, describe(Direction::forward, xDesc, wDesc, convDesc, yDesc), x, w, y,
         {workSpace, workSpaceSizeInBytes}, requestedAlgoCount, returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithmEx(
    cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc, const void* w,
    cudnnTensorDescriptor_t dyDesc, const void* dy, cudnnConvolutionDescriptor_t convDesc,
    cudnnTensorDescriptor_t dxDesc, void* dx, int requestedAlgoCount, int* returnedAlgoCount,
    cudnnConvolutionBwdDataAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSizeInBytes) {
  return cudnn_call(__func__, [&] {
    find(handle, describe(Direction::backward_data, dxDesc, wDesc, convDesc, dyDesc), dx, w, dy,
         {workSpace, workSpaceSizeInBytes}, requestedAlgoCount, returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithmEx(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void* x,
    cudnnTensorDescriptor_t dyDesc, const void* y, cudnnConvolutionDescriptor_t convDesc,
    cudnnFilterDescriptor_t dwDesc, void* dw, int requestedAlgoCount, int* returnedAlgoCount,
    cudnnConvolutionBwdFilterAlgoPerf_t* perfResults, void* workSpace,
    size_t workSpaceSizeInBytes) {
  return cudnn_call(__func__, [&] {
    find(handle, describe(Direction::backward_filter, xDesc, dwDesc, convDesc, dyDesc), x, dw, y,
         {workSpace, workSpaceSizeInBytes}, requestedAlgoCount, returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha,
                                      cudnnTensorDescriptor_t xDesc, const void* x,
                                      cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc,
                                      cudnnConvolutionFwdAlgo_t algo, void* workSpace,
                                      size_t workSpaceSizeInBytes, const void* beta,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  return cudnn_call(__func__, [&] {
    return execute(handle, describe(Direction::forward, xDesc, wDesc, convDesc, yDesc), x, w, y,
                   algo, {workSpace, workSpaceSizeInBytes}, alpha, beta);
  });
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha,
                                           cudnnFilterDescriptor_t wDesc, const void* w,
                                           cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnConvolutionDescriptor_t convDesc,
                                           cudnnConvolutionBwdDataAlgo_t algo, void* workSpace,
                                           size_t workSpaceSizeInBytes, const void* beta,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  return cudnn_call(__func__, [&] {
    return execute(handle, describe(Direction::backward_data, dxDesc, wDesc, convDesc, dyDesc), dx,
                   w, dy, algo, {workSpace, workSpaceSizeInBytes}, alpha, beta);
  });
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha,
                                             cudnnTensorDescriptor_t xDesc, const void* x,
                                             cudnnTensorDescriptor_t dyDesc, const void* dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void* workSpace,
                                             size_t workSpaceSizeInBytes, const void* beta,
                                             cudnnFilterDescriptor_t dwDesc, void* dw) {
  return cudnn_call(__func__, [&] {
    return execute(handle, describe(Direction::backward_filter, xDesc, dwDesc, convDesc, dyDesc), x,
                   dw, dy, algo, {workSpace, workSpaceSizeInBytes}, alpha, beta);
  });
}
