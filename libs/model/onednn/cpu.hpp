#pragma once

#include "model/device.hpp"

namespace funnel::onednn {

// Its streams do their work at once, in host memory.
model::Platform& cpu();

}  // namespace funnel::onednn
