// cuBLAS and cuBLASLt. Layouts and transform descriptors are the real library's.
#include <cublasLt.h>

#include <string>
#include <utility>

#include "array.hpp"
#include "settings.hpp"
#include "streams.hpp"

using namespace cuda_double;

namespace {

struct Handle : Binding {
  const void* workspace = nullptr;
  std::size_t workspace_size = 0;

  // Looked up at each use, since the memory may have been freed.
  [[nodiscard]] Range workspace_range() const {
    return workspace_size == 0 ? Range{}
                               : device_range("workspace", workspace, workspace_size, 256);
  }
};
auto& cublas_handles = *new Registry<Handle, cublasHandle_t>(Resource::cublas, "cuBLAS handle");

template <typename Body>
cublasStatus_t cublas_call(const char* function, const Body& body) {
  return intercept<cublasStatus_t>(Api::cublas, function, body);
}

Handle& current(cublasHandle_t handle) {
  Handle& found = cublas_handles.get(handle);
  found.require_current();
  return found;
}

Type element_type(cudaDataType type) {
  switch (type) {
    case CUDA_R_32F:
      return Type::fp32;
    case CUDA_R_16F:
      return Type::fp16;
    case CUDA_R_16BF:
      return Type::bf16;
    default:
      violation("data type %d is not modelled", type);
  }
}

// A matrix as an operation sees it, that is, after any transposition.
struct Matrix {
  Array array;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t row_step = 0;
  std::size_t column_step = 0;

  [[nodiscard]] std::size_t index(std::size_t row, std::size_t column) const {
    return (row * row_step) + (column * column_step);
  }
};

Matrix matrix(const char* name, const void* address, cudaDataType type, std::int64_t rows,
              std::int64_t columns, std::int64_t leading, bool column_major) {
  require(rows > 0 && columns > 0, "%s is empty", name);
  const auto [inner, outer] = column_major ? std::pair(rows, columns) : std::pair(columns, rows);
  require(leading >= inner, "the leading dimension of %s is %ld, below %ld", name, leading, inner);
  const auto step = static_cast<std::size_t>(leading);
  const auto span = static_cast<std::size_t>(((outer - 1) * leading) + inner);
  return {Array(name, address, element_type(type), span), static_cast<std::size_t>(rows),
          static_cast<std::size_t>(columns), column_major ? 1 : step, column_major ? step : 1};
}

void multiply(float alpha, const Matrix& a, const Matrix& b, float beta, const Matrix& c,
              bool tf32) {
  const Floats left = a.array.values(tf32);
  const Floats right = b.array.values(tf32);
  for (std::size_t column = 0; column < c.columns; ++column) {
    for (std::size_t row = 0; row < c.rows; ++row) {
      float sum = 0;
      for (std::size_t i = 0; i < a.columns; ++i) {
        sum += left[a.index(row, i)] * right[b.index(i, column)];
      }
      c.array.set(c.index(row, column), alpha * sum, beta);
    }
  }
}

template <typename Value, typename Descriptor, typename Attribute>
Value real_attribute(const char* getter, Descriptor descriptor, Attribute attribute) {
  static const std::string library = "libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR);
  using Getter = cublasStatus_t (*)(Descriptor, Attribute, void*, std::size_t, std::size_t*);
  const auto get = reinterpret_cast<Getter>(real_symbol(library.c_str(), getter));
  Value value{};
  std::size_t written = 0;
  require(descriptor != nullptr &&
              get(descriptor, attribute, &value, sizeof value, &written) == CUBLAS_STATUS_SUCCESS,
          "a descriptor is invalid");
  return value;
}

template <typename Value>
Value get(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute) {
  return real_attribute<Value>("cublasLtMatrixLayoutGetAttribute", layout, attribute);
}

std::int32_t get(cublasLtMatrixTransformDesc_t transform,
                 cublasLtMatrixTransformDescAttributes_t attribute) {
  return real_attribute<std::int32_t>("cublasLtMatrixTransformDescGetAttribute", transform,
                                      attribute);
}

Matrix matrix(const char* name, const void* address, cublasLtMatrixLayout_t layout,
              std::int32_t operation) {
  const auto order = get<std::int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_ORDER);
  require((order == CUBLASLT_ORDER_COL || order == CUBLASLT_ORDER_ROW) &&
              get<std::int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) == 1,
          "tiled and batched layouts are not modelled");
  Matrix stored =
      matrix(name, address, get<cudaDataType>(layout, CUBLASLT_MATRIX_LAYOUT_TYPE),
             get<std::int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_ROWS),
             get<std::int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_COLS),
             get<std::int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_LD), order == CUBLASLT_ORDER_COL);
  if (operation != CUBLAS_OP_N) {
    std::swap(stored.rows, stored.columns);
    std::swap(stored.row_step, stored.column_step);
  }
  return stored;
}

void add(float alpha, const Matrix& a, float beta, const Matrix& b, const Matrix& c) {
  for (std::size_t column = 0; column < c.columns; ++column) {
    for (std::size_t row = 0; row < c.rows; ++row) {
      const float second = beta == 0 ? 0 : beta * b.array.get(b.index(row, column));
      c.array.set(c.index(row, column), (alpha * a.array.get(a.index(row, column))) + second);
    }
  }
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return cublas_call(__func__, [&] { *handle = cublas_handles.create({}); });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return cublas_call(__func__, [&] {
    current(handle);
    cublas_handles.destroy(handle);
  });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId) {
  return cublas_call(__func__, [&] {
    Handle& state = current(handle);
    require(state.workspace_size == 0, "this discards the workspace that was set before");
    state.bind(streamId);
  });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace,
                                     size_t workspaceSizeInBytes) {
  return cublas_call(__func__, [&] {
    Handle& state = current(handle);
    state.workspace = workspace;
    state.workspace_size = workspaceSizeInBytes;
    require(workspaceSizeInBytes == 0 || state.workspace_range().device == state.device,
            "the workspace and the handle are of different devices");
  });
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void* alpha,
                            const void* A, cudaDataType Atype, int lda, const void* B,
                            cudaDataType Btype, int ldb, const void* beta, void* C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t /*algo*/) {
  return cublas_call(__func__, [&] {
    const Handle& state = current(handle);
    const bool fast = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
    require(fast || computeType == CUBLAS_COMPUTE_32F, "compute type %d is not modelled",
            computeType);
    require(
        Atype == Btype && (Ctype == Atype || Ctype == CUDA_R_32F) && (!fast || Atype == CUDA_R_32F),
        "the data types do not go together");
    if (Atype == CUDA_R_16BF && !settings::has_bf16()) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    submit_delay_if_slow(state.bound_stream(), transa == CUBLAS_OP_N ? "OP_N" : "OP_T");
    const Matrix a = matrix("A", A, Atype, m, k, lda, transa == CUBLAS_OP_N);
    const Matrix b = matrix("B", B, Btype, k, n, ldb, transb == CUBLAS_OP_N);
    const Matrix c = matrix("C", C, Ctype, m, n, ldc, true);
    const auto run = [a, b, c, scale = host_float("alpha", alpha), keep = host_float("beta", beta),
                      tf32 = fast && settings::has_tf32(),
                      compute = worth_computing(2.0 * m * n * k)] {
      if (compute) {
        multiply(scale, a, b, keep, c, tf32);
      }
    };
    submit(state.bound_stream(),
           {{a.array.range(), b.array.range()}, {c.array.range(), state.workspace_range()}, run});
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t lightHandle,
                                       cublasLtMatrixTransformDesc_t transformDesc,
                                       const void* alpha, const void* A,
                                       cublasLtMatrixLayout_t Adesc, const void* beta,
                                       const void* B, cublasLtMatrixLayout_t Bdesc, void* C,
                                       cublasLtMatrixLayout_t Cdesc, cudaStream_t stream) {
  return cublas_call(__func__, [&] {
    const Handle& state = current(reinterpret_cast<cublasHandle_t>(lightHandle));
    require(stream_of(stream).device == state.device,
            "the stream and the handle are of different devices");
    require(get(transformDesc, CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE) == CUDA_R_32F &&
                get(transformDesc, CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE) ==
                    CUBLASLT_POINTER_MODE_HOST,
            "only fp32 scales on the host are modelled");
    const float scale_a = host_float("alpha", alpha);
    const float scale_b = B == nullptr && beta == nullptr ? 0 : host_float("beta", beta);
    const Matrix a =
        matrix("A", A, Adesc, get(transformDesc, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA));
    const Matrix b =
        scale_b == 0
            ? a
            : matrix("B", B, Bdesc, get(transformDesc, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB));
    const Matrix c = matrix("C", C, Cdesc, CUBLAS_OP_N);
    require(
        a.rows == c.rows && a.columns == c.columns && b.rows == c.rows && b.columns == c.columns,
        "the matrices' shapes differ");
    // cuBLASLt has no kernel that casts between the two narrow types.
    const Type from = a.array.type();
    const Type to = c.array.type();
    if (from != to && from != Type::fp32 && to != Type::fp32) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const bool compute =
        worth_computing(kFlopPerConversion * static_cast<double>(c.rows * c.columns));
    const auto run = [=] {
      if (compute) {
        add(scale_a, a, scale_b, b, c);
      }
    };
    submit(stream_of(stream), {{a.array.range(), b.array.range()}, {c.array.range()}, run});
    return CUBLAS_STATUS_SUCCESS;
  });
}
