// The CPU back end of the model stages.
#pragma once

#include "model/model_stage.hpp"

namespace funnel::onednn {

struct Backend {
  struct Shared {};
  static constexpr const char* kName = "onednn";
  static constexpr bool kOnGpu = false;
  static model::Tools tools();
};

}  // namespace funnel::onednn
