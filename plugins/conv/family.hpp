#pragma once

#include "model/model_stage.hpp"

namespace funnel::model {

extern const Family kConv;

}  // namespace funnel::model
