// The module for cuBLAS.
#include <cublasLt.h>
#include <cublas_v2.h>

#include "model/cuda/module.hpp"
#include "model/cuda/modules/checked.hpp"

namespace funnel::cuda {

namespace {

using namespace model;

constexpr float kOne = 1;
constexpr float kZero = 0;

void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail(call, cublasGetStatusName(status), status == CUBLAS_STATUS_ALLOC_FAILED);
  }
}

cudaDataType_t type_of(std::uint32_t dtype) {
  if (dtype == FUNNEL_DTYPE_FLOAT32) {
    return CUDA_R_32F;
  }
  return dtype == FUNNEL_DTYPE_FLOAT16 ? CUDA_R_16F : CUDA_R_16BF;
}

// Row-major, and `columns` wide as it is stored.
struct Matrix {
  const void* data;
  std::int64_t columns;
  cublasOperation_t operation = CUBLAS_OP_N;
};

struct Session {
  Stream* stream;
  Precision precision;
  Memory workspace;
  Owned<cublasHandle_t, cublasDestroy> handle;

  // cuBLAS is column-major, so it is asked for the transpose: right's times left's.
  void multiply(const GemmShape& sizes, const Matrix& left, const Matrix& right,
                void* result) const {
    const cudaDataType_t type = type_of(dtype_of(precision));
    FUNNEL_CHECKED(cublasGemmEx, handle.get(), right.operation, left.operation,
                   static_cast<int>(sizes.n), static_cast<int>(sizes.m), static_cast<int>(sizes.k),
                   &kOne, right.data, type, static_cast<int>(right.columns), left.data, type,
                   static_cast<int>(left.columns), &kZero, result, type, static_cast<int>(sizes.n),
                   precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                   CUBLAS_GEMM_DEFAULT);
  }
};

class Gemm : public Layer {
 public:
  Gemm(const Session& session, const GemmShape& gemm, std::span<const float> weights, bool training,
       bool as_linear)
      : session_(&session),
        gemm_(gemm),
        dtype_(dtype_of(session.precision)),
        as_linear_(as_linear) {
    w_ = session.stream->allocate(weights.size() * bytes_of(dtype_));
    session.stream->write(w_.get(), as_linear ? transposed(weights, gemm.k, gemm.n) : weights,
                          dtype_);
    dw_ = training ? session.stream->allocate(weights.size() * bytes_of(dtype_)) : nullptr;
  }

  void run(const Operands& operands) override {
    const auto [m, n, k] = gemm_;
    const std::int64_t columns = as_linear_ ? k : n;
    session_->multiply(gemm_, {operands.x, k},
                       {w_.get(), columns, as_linear_ ? CUBLAS_OP_T : CUBLAS_OP_N}, operands.y);
    if (operands.dx != nullptr) {
      session_->multiply({m, k, n}, {operands.dy, n},
                         {w_.get(), columns, as_linear_ ? CUBLAS_OP_N : CUBLAS_OP_T}, operands.dx);
    }
    if (dw_) {
      session_->multiply({k, n, m}, {operands.x, k, CUBLAS_OP_T}, {operands.dy, n}, dw_.get());
    }
  }

  std::vector<float> weight_gradients() override {
    return session_->stream->read(dw_.get(), gemm_.k * gemm_.n, dtype_);
  }
  [[nodiscard]] std::vector<std::string> algorithms() const override {
    return {std::string("GEMM_DEFAULT with COMPUTE_32F") +
            (session_->precision == Precision::tf32 ? "_FAST_TF32" : "") +
            (as_linear_ ? " on transposed weights" : "")};
  }

 private:
  const Session* session_;
  GemmShape gemm_;
  std::uint32_t dtype_;
  // The weights are stored [n, k], as in nn.Linear.
  bool as_linear_;
  Memory w_;
  Memory dw_;
};

std::shared_ptr<std::remove_pointer_t<cublasLtMatrixLayout_t>> layout_of(
    const Conversion& conversion, std::uint32_t dtype) {
  const std::int64_t width = conversion.sizes[3];
  cublasLtMatrixLayout_t layout = nullptr;
  FUNNEL_CHECKED(cublasLtMatrixLayoutCreate, &layout, type_of(dtype), width, conversion.sizes[2],
                 width);
  return {layout, cublasLtMatrixLayoutDestroy};
}

class CublasEngine : public Engine {
 public:
  CublasEngine(Stream& stream, Precision precision) : session_{&stream, precision} {
    // What Hopper's kernels want; older cards use less of it.
    constexpr std::size_t kWorkspaceBytes = 32U << 20U;
    session_.workspace = stream.allocate(kWorkspaceBytes);
    cublasHandle_t handle = nullptr;
    FUNNEL_CHECKED(cublasCreate, &handle);
    session_.handle.reset(handle);
    // In this order, since setting the stream drops the workspace.
    FUNNEL_CHECKED(cublasSetStream, handle, static_cast<cudaStream_t>(stream.native()));
    FUNNEL_CHECKED(cublasSetWorkspace, handle, session_.workspace.get(), kWorkspaceBytes);
  }

  [[nodiscard]] int ways() const override { return 2; }
  std::unique_ptr<Layer> make_layer(const Shape& shape, std::span<const float> weights,
                                    const Operands& operands, int way) override {
    return std::make_unique<Gemm>(session_, std::get<GemmShape>(shape), weights,
                                  operands.dy != nullptr, way == 1);
  }

  // A product's input is a packed matrix already, so only its type changes.
  Converter make_converter(const Conversion& conversion, std::uint32_t to_dtype) override {
    cublasLtMatrixTransformDesc_t raw = nullptr;
    FUNNEL_CHECKED(cublasLtMatrixTransformDescCreate, &raw, CUDA_R_32F);
    const std::shared_ptr<std::remove_pointer_t<cublasLtMatrixTransformDesc_t>> transform(
        raw, cublasLtMatrixTransformDescDestroy);
    return [this, transform, given = layout_of(conversion, conversion.dtype),
            wanted = layout_of(conversion, to_dtype)](const void* from, void* to) {
      // NVIDIA documents that a cuBLAS handle serves as a cuBLASLt one.
      FUNNEL_CHECKED(cublasLtMatrixTransform,
                     reinterpret_cast<cublasLtHandle_t>(session_.handle.get()), transform.get(),
                     &kOne, from, given.get(), &kZero, nullptr, nullptr, to, wanted.get(),
                     static_cast<cudaStream_t>(session_.stream->native()));
    };
  }

 private:
  Session session_;
};

int property(libraryPropertyType which) {
  int value = 0;
  FUNNEL_CHECKED(cublasGetProperty, which, &value);
  return value;
}

class CublasLibrary : public Library {
 public:
  [[nodiscard]] std::string version() const override {
    return "cuBLAS " +
           version_text({property(MAJOR_VERSION), property(MINOR_VERSION), property(PATCH_LEVEL)});
  }
  std::unique_ptr<Engine> open(Stream& stream, Precision precision) override {
    return std::make_unique<CublasEngine>(stream, precision);
  }
};

}  // namespace

}  // namespace funnel::cuda

void* funnel_cuda_module() {
  static funnel::cuda::CublasLibrary library;
  return static_cast<funnel::model::Library*>(&library);
}
