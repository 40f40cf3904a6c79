#include "family.hpp"
#include "model/cuda/backend.hpp"

using Stage = funnel::model::ModelStage<funnel::model::kGemm, funnel::cuda::Cublas>;
FUNNEL_PLUGIN(Stage)
