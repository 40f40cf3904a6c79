#include "family.hpp"
#include "model/cuda/backend.hpp"

using Stage = funnel::model::ModelStage<funnel::model::kConv, funnel::cuda::Cudnn>;
FUNNEL_PLUGIN(Stage)
