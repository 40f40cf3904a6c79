// The module for cuDNN.
#include <cublasLt.h>

#include "model/cuda/module.hpp"
#include "model/cuda/modules/cudnn_session.hpp"

namespace funnel::cuda {

namespace {

using namespace model;

class CudnnEngine : public Engine {
 public:
  CudnnEngine(Stream& stream, Precision precision) : session_(stream, precision) {}

  // Three algorithms for an RNN, and two layouts for a convolution.
  [[nodiscard]] int ways() const override { return 3; }
  std::unique_ptr<Layer> make_layer(const Shape& shape, std::span<const float> weights,
                                    const Operands& operands, int way) override {
    if (const auto* rnn = std::get_if<RnnShape>(&shape)) {
      return make_rnn(session_, *rnn, weights, operands.dy != nullptr, way);
    }
    // Only NCHW has Winograd for 32-bit numbers, and tensor cores want NHWC for the others.
    if (way > (session_.dtype() == FUNNEL_DTYPE_FLOAT32 ? 1 : 0)) {
      throw Unsupported("there is no other layout to try");
    }
    return make_convolution(session_, std::get<ConvShape>(shape), weights, operands,
                            way == 0 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW);
  }

  Converter make_converter(const Conversion& conversion, std::uint32_t to_dtype) override {
    using Shared = std::shared_ptr<TensorDesc::element_type>;
    const Conversion packed{conversion.sizes, conversion.packed_strides(), to_dtype};
    return [this, given = Shared(describe_tensor(conversion)),
            wanted = Shared(describe_tensor(packed))](const void* from, void* to) {
      FUNNEL_CHECKED(cudnnTransformTensor, session_.handle(), &kOne, given.get(), from, &kZero,
                     wanted.get(), to);
    };
  }

 private:
  Session session_;
};

std::string dotted(std::size_t version) {
  const auto number = static_cast<int>(version);
  return version_text({number / 10000, number / 100 % 100, number % 100});
}

class CudnnLibrary : public Library {
 public:
  // cuDNN loads its parts on first use, and aborts if one is missing. Better now than in a sweep.
  CudnnLibrary() {
    for (const auto check_part : {cudnnGraphVersionCheck, cudnnOpsVersionCheck,
                                  cudnnCnnVersionCheck, cudnnAdvVersionCheck}) {
      if (check_part() != CUDNN_STATUS_SUCCESS) {
        throw Unavailable("the parts of cuDNN that were loaded come from different versions");
      }
    }
  }

  // cuDNN opens cuBLASLt by name for its RNNs. Linking it here has Funnel's search find it first.
  [[nodiscard]] std::string version() const override {
    return "cuDNN " + dotted(cudnnGetVersion()) + " with cuBLASLt " + dotted(cublasLtGetVersion());
  }
  [[nodiscard]] int least_capability() const override {
    constexpr std::size_t kFirstWithoutVolta = 91100;
    return cudnnGetVersion() >= kFirstWithoutVolta ? 75 : 50;
  }
  std::unique_ptr<Engine> open(Stream& stream, Precision precision) override {
    return std::make_unique<CudnnEngine>(stream, precision);
  }
};

}  // namespace

Session::Session(Stream& stream, Precision precision) : stream_(&stream), precision_(precision) {
  cudnnHandle_t handle = nullptr;
  FUNNEL_CHECKED(cudnnCreate, &handle);
  handle_.reset(handle);
  FUNNEL_CHECKED(cudnnSetStream, handle, static_cast<cudaStream_t>(stream.native()));
}

void Session::reserve_workspace(std::size_t bytes) {
  if (bytes > workspace_bytes_) {
    workspace_.reset();
    workspace_bytes_ = 0;
    workspace_ = stream_->allocate(bytes);
    workspace_bytes_ = bytes;
  }
}

std::string math_text(cudnnMathType_t math) {
  if (math == CUDNN_FMA_MATH) {
    return "FMA_MATH";
  }
  return math == CUDNN_DEFAULT_MATH ? "DEFAULT_MATH" : "TENSOR_OP_MATH";
}

}  // namespace funnel::cuda

void* funnel_cuda_module() {
  static funnel::cuda::CudnnLibrary library;
  return static_cast<funnel::model::Library*>(&library);
}
