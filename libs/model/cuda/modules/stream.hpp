#pragma once

#include <cstddef>
#include <memory>

#include "model/device.hpp"

namespace funnel::cuda {

// Makes it this thread's device, with waits that sleep: by default they spin a core.
void use_device(int device);

// On this thread's device. Throws OutOfMemory, with the sizes.
void* allocate_on_device(std::size_t bytes);

std::unique_ptr<model::Stream> open_stream(int device);

}  // namespace funnel::cuda
