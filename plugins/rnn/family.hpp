#pragma once

#include "model/model_stage.hpp"

namespace funnel::model {

extern const Family kRnn;

}  // namespace funnel::model
