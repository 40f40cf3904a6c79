#pragma once

#include "results/result/result.hpp"
#include "support/property.hpp"

namespace funnel::test {

// Every part that can be stored is sometimes there. The figures bear no relation to each other,
// and have few enough digits to be stored exactly.
Result random_result(Chance& chance);

}  // namespace funnel::test
