// cuDNN's handles, tensors and dropout descriptors.
#include <array>
#include <set>

#include "cudnn_common.hpp"
#include "settings.hpp"

namespace cuda_double {

namespace {

auto& cudnn_handles = *new Registry<Binding, cudnnHandle_t>(Resource::cudnn, "cuDNN handle");
auto& set_dropouts = *new std::set<cudnnDropoutDescriptor_t>;

// Where the element with this row-major number lies.
std::size_t offset_of(const Tensor& tensor, std::size_t element) {
  std::size_t offset = 0;
  for (std::size_t axis = tensor.sizes.size(); axis-- > 0; element /= tensor.sizes[axis]) {
    offset += element % tensor.sizes[axis] * tensor.strides[axis];
  }
  return offset;
}

bool overlaps_itself(const Tensor& tensor) {
  for (std::size_t inner = 0; inner < tensor.sizes.size(); ++inner) {
    for (std::size_t outer = 0; outer < tensor.sizes.size(); ++outer) {
      if (inner != outer && tensor.sizes[inner] > 1 && tensor.sizes[outer] > 1 &&
          tensor.strides[inner] <= tensor.strides[outer] &&
          tensor.strides[inner] * tensor.sizes[inner] > tensor.strides[outer]) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Binding& binding_of(cudnnHandle_t handle) {
  Binding& binding = cudnn_handles.get(handle);
  binding.require_current();
  return binding;
}

Type type_of(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT:
      return Type::fp32;
    case CUDNN_DATA_HALF:
      return Type::fp16;
    case CUDNN_DATA_BFLOAT16:
      return Type::bf16;
    default:
      violation("data type %d is not modelled", type);
  }
}

bool device_supports(Type type) { return type != Type::bf16 || settings::has_bf16(); }

bool rounds_to_tf32(Type type, cudnnMathType_t math) {
  return type == Type::fp32 && math != CUDNN_FMA_MATH && settings::has_tf32();
}

bool is_set(cudnnDropoutDescriptor_t dropout) { return set_dropouts.contains(dropout); }

std::size_t Tensor::count() const {
  std::size_t product = 1;
  for (const std::size_t size : sizes) {
    product *= size;
  }
  return product;
}

Array Tensor::at(const char* name, const void* address) const {
  return {name, address, type, offset_of(*this, count() - 1) + 1};
}

bool Tensor::packed(const Sizes& axes) const {
  std::size_t stride = count();
  for (const std::size_t axis : axes) {
    stride /= sizes[axis];
    if (sizes[axis] > 1 && strides[axis] != stride) {
      return false;
    }
  }
  return true;
}

Tensor tensor_of(cudnnTensorDescriptor_t descriptor) {
  require(descriptor != nullptr, "a tensor descriptor is null");
  cudnnDataType_t type{};
  int rank = 0;
  std::array<int, CUDNN_DIM_MAX> sizes{};
  std::array<int, CUDNN_DIM_MAX> strides{};
  REAL_CUDNN(cudnnGetTensorNdDescriptor, descriptor, CUDNN_DIM_MAX, &type, &rank, sizes.data(),
             strides.data());
  require(rank > 0 && sizes[0] > 0, "a tensor descriptor was never set");
  return {type_of(type), Sizes(sizes.begin(), sizes.begin() + rank),
          Sizes(strides.begin(), strides.begin() + rank)};
}

}  // namespace cuda_double

using namespace cuda_double;

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return cudnn_call(__func__, [&] { *handle = cudnn_handles.create({}); });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return cudnn_call(__func__, [&] {
    binding_of(handle);
    cudnn_handles.destroy(handle);
  });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  return cudnn_call(__func__, [&] { binding_of(handle).bind(streamId); });
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle,
                                        float dropout, void* /*states*/,
                                        size_t /*stateSizeInBytes*/, unsigned long long /*seed*/) {
  return cudnn_call(__func__, [&] {
    binding_of(handle);
    require(dropoutDesc != nullptr, "the descriptor is null");
    require(dropout == 0, "dropout is not modelled");
    set_dropouts.insert(dropoutDesc);
  });
}

// Intercepted only to notice an RNN that outlives its dropout descriptor.
cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc) {
  return intercept<cudnnStatus_t>(Api::contextless, __func__, [&] {
    set_dropouts.erase(dropoutDesc);
    REAL_CUDNN(cudnnDestroyDropoutDescriptor, dropoutDesc);
  });
}

cudnnStatus_t cudnnTransformTensor(cudnnHandle_t handle, const void* alpha,
                                   cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t yDesc, void* y) {
  return cudnn_call(__func__, [&] {
    Stream& stream = binding_of(handle).bound_stream();
    const Tensor from = tensor_of(xDesc);
    const Tensor to = tensor_of(yDesc);
    require(from.sizes == to.sizes, "the tensors' shapes differ");
    require(!overlaps_itself(to), "the strides of y make its elements overlap");
    if (!device_supports(from.type) || !device_supports(to.type)) {
      return CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH;
    }
    if (from.type != to.type && from.type != Type::fp32 && to.type != Type::fp32) {
      return CUDNN_STATUS_NOT_SUPPORTED;
    }
    const Array input = from.at("x", x);
    const Array output = to.at("y", y);
    const bool compute = worth_computing(kFlopPerConversion * static_cast<double>(to.count()));
    const auto run = [=, scale = host_float("alpha", alpha), keep = host_float("beta", beta)] {
      for (std::size_t i = 0, count = compute ? to.count() : 0; i < count; ++i) {
        output.set(offset_of(to, i), scale * input.get(offset_of(from, i)), keep);
      }
    };
    submit(stream, {{input.range()}, {output.range()}, run});
    return CUDNN_STATUS_SUCCESS;
  });
}
