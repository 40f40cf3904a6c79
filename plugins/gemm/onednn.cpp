#include "family.hpp"
#include "model/onednn/backend.hpp"

using Stage = funnel::model::ModelStage<funnel::model::kGemm, funnel::onednn::Backend>;
FUNNEL_PLUGIN(Stage)
