#include "prepare/annotations/scale.hpp"

#include <algorithm>
#include <cmath>

namespace funnel::prepare {

int scaled_side(int stated, double factor, int real) {
  return stated > 0 ? std::max(1, static_cast<int>(std::lround(stated * factor))) : real;
}

}  // namespace funnel::prepare
