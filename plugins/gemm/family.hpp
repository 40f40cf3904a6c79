#pragma once

#include "model/model_stage.hpp"

namespace funnel::model {

extern const Family kGemm;

}  // namespace funnel::model
