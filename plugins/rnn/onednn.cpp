#include "family.hpp"
#include "model/onednn/backend.hpp"

using Stage = funnel::model::ModelStage<funnel::model::kRnn, funnel::onednn::Backend>;
FUNNEL_PLUGIN(Stage)
