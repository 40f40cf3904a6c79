// Where a model's nodes ran, from ONNX Runtime's profile of a run.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace funnel::onnx {

struct Placement {
  std::size_t nodes = 0;
  // As "name (Type)", the costliest first.
  std::vector<std::string> on_cpu;
};

Placement placement_in(const std::string& profile);

}  // namespace funnel::onnx
