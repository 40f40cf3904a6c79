// Plain loops in double precision, to check the back ends against.
#pragma once

#include <vector>

#include "model/shapes.hpp"

namespace funnel::model {

using Values = std::vector<double>;

struct Given {
  Values x;
  Values w;
  Values dy;
};

struct Solved {
  Values y;
  Values dx;
  Values dw;
};

Solved solve(const ConvShape& shape, const Given& given);
Solved solve(const GemmShape& shape, const Given& given);
Solved solve(const RnnShape& shape, const Given& given);

}  // namespace funnel::model
