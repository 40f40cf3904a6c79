// Call stacks as boxes: each is as wide as its time, and lies under its caller.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "views/document/canvas.hpp"

namespace funnel::reporting {

struct FlameGraph {
  // By stack, the outermost frame first.
  std::map<std::vector<std::string>, double> seconds;

  // Draws it, and gives its height.
  double operator()(Canvas& canvas) const;
};

}  // namespace funnel::reporting
