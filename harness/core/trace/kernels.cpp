#include "core/trace/kernels.hpp"

#include "base/text.hpp"

namespace funnel {

namespace {

// All names here are in lower case.

bool is_attention(std::string_view name) {
  return mentions_any(name, {"flash_fwd", "flash_bwd", "flashattn", "fmha", "attn_fwd", "sdpa"});
}

bool multiplies_matrices(std::string_view name) {
  return is_attention(name) ||
         mentions_any(replaced(std::string(name), "fbgemm", ""),
                      {"gemm", "gemv", "nvjet", "cijk_", "xmma", "tensorop", "convolve",
                       "grad_engine", "wgrad_alg", "scudnn", "hcudnn", "884cudnn", "1688cudnn",
                       "16816cudnn", "conv2d_grouped", "matmul", "triton_tem"});
}

std::string library_of(std::string_view name, std::string_view op, bool is_amd) {
  if (is_collective(name)) {
    return is_amd ? "RCCL" : "NCCL";
  }
  if (name.starts_with("triton_") || op.starts_with("triton_")) {
    return "Triton";
  }
  if (mentions_any(name, {"at::native", "at_cuda_detail", "_zn2at6native"})) {
    return "PyTorch";
  }
  // These libraries call on others' kernels, so the operator decides.
  if (mentions_any(op, {"cudnn", "miopen", "convolution"}) ||
      mentions_any(name, {"cudnn", "miopen", "xmma_fprop", "xmma_dgrad", "xmma_wgrad",
                          "implicit_convolve"})) {
    return is_amd ? "MIOpen" : "cuDNN";
  }
  if (is_attention(name)) {
    return "fused attention";
  }
  const bool is_product = op.starts_with("aten::") && op.ends_with("mm");
  if (is_product || mentions_any(name, {"cublas", "nvjet", "xmma_gemm", "cijk_", "sgemm", "hgemm",
                                        "dgemm", "884gemm", "1688gemm", "16816gemm", "gemv"})) {
    return is_amd ? "hipBLAS" : "cuBLAS";
  }
  return mentions_any(name, {"cutlass"}) ? "CUTLASS" : "other";
}

// The narrowest that is named, since products are summed in fp32 whatever their inputs are.
std::string precision_of(std::string_view name) {
  if (mentions_any(name, {"e4m3", "e5m2", "fp8", "nvjet_q", "_f8"})) {
    return "fp8";
  }
  if (mentions_any(name, {"int8", "i8i8", "imma", "_i8"})) {
    return "int8";
  }
  if (mentions_any(name, {"bf16", "bfloat16", "nvjet_t", "_bbs_", "_b_bs_", "_bss_"})) {
    return "bf16";
  }
  if (mentions_any(name, {"f16", "fp16", "half", "hgemm", "hcudnn", "h884", "h1688", "h16816",
                          "s884", "nvjet_h", "_hhs_", "_h_hs_", "_hss_"})) {
    return "fp16";
  }
  if (mentions_any(name, {"tf32", "tfloat32", "s1688"})) {
    return "tf32";
  }
  if (mentions_any(name, {"dgemm", "f64", "<double", "_d884"})) {
    return "fp64";
  }
  return mentions_any(name, {"sgemm", "scudnn", "f32", "float", "_s_b_", "_sb_"}) ? "fp32" : "";
}

std::optional<bool> uses_tensor_cores(std::string_view name) {
  if (mentions_any(name, {"ffma", "simt", "gemv"})) {
    return false;
  }
  if (is_attention(name) ||
      mentions_any(name, {"tensorop", "wmma", "xmma", "gmma", "nvjet", "884", "1688", "16816",
                          "mmatensorop", "_mi16x16", "_mi32x32"})) {
    return true;
  }
  return mentions_any(name, {"sgemm", "dgemm", "scudnn", "convolve", "grad_engine", "wgrad_alg",
                             "conv2d_grouped"})
             ? std::optional(false)
             : std::nullopt;
}

}  // namespace

bool is_collective(std::string_view kernel) {
  const std::string name = lower_case(short_kernel_name(kernel));
  return mentions_any(name, {"nccl", "rccl", "msccl"});
}

KernelKind kind_of_kernel(std::string_view kernel, std::string_view op, bool is_amd) {
  const std::string name = lower_case(std::string(kernel));
  KernelKind kind{library_of(name, lower_case(std::string(op)), is_amd)};
  if (multiplies_matrices(name) && kind.library != "PyTorch") {
    kind.precision = precision_of(name);
    kind.tensor_cores = uses_tensor_cores(name);
  }
  return kind;
}

std::string short_kernel_name(std::string_view kernel) {
  std::string name = replaced(std::string(kernel), "(anonymous namespace)::", "");
  name.erase(0, name.starts_with("void ") ? 5 : 0);
  // CUTLASS's kernels are all called Kernel, and differ in their template argument.
  if (name.starts_with("cutlass::Kernel")) {
    name.erase(0, name.find('<') + 1);
  }
  name = name.substr(0, name.find_first_of("<>("));
  const std::size_t colons = name.rfind("::");
  name.erase(0, colons == std::string::npos ? 0 : colons + 2);
  return name.empty() ? std::string(kernel) : name;
}

}  // namespace funnel
