// The convolutions of whole networks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/shapes.hpp"

namespace funnel::model {

// What goes into a layer.
struct FeatureMap {
  std::int64_t batch = 1;
  std::int64_t channels = 3;
  Extent size;
};

struct Network {
  std::string title;
  std::vector<Shape> layers;
};

// json is a network's name, a layer, or a list of layers. Throws BadInput.
Network network_from(const std::string& json, const FeatureMap& input);

}  // namespace funnel::model
