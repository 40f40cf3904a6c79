#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

// Inverts the values above a threshold. Both pointers are to device memory.
cudaError_t launch_solarize(const std::uint8_t* input, std::uint8_t* output, std::size_t count,
                            int above, cudaStream_t stream);
