#include "kernel.hpp"

namespace {

__global__ void solarize(const std::uint8_t* input, std::uint8_t* output, std::size_t count,
                         int above) {
  const std::size_t index = (std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (index < count) {
    output[index] = input[index] > above ? 255 - input[index] : input[index];
  }
}

}  // namespace

cudaError_t launch_solarize(const std::uint8_t* input, std::uint8_t* output, std::size_t count,
                            int above, cudaStream_t stream) {
  constexpr unsigned kThreads = 256;
  const auto blocks = static_cast<unsigned>((count + kThreads - 1) / kThreads);
  solarize<<<blocks, kThreads, 0, stream>>>(input, output, count, above);
  return cudaGetLastError();
}
