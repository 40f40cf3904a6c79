// Finds the items that cost far more than the rest, which a few seconds of sampling may miss.
#pragma once

#include "core/spec/measurement.hpp"
#include "targets/pipeline/engine/solo_timer.hpp"
#include "targets/pipeline/engine/stage_runner.hpp"

namespace funnel {

// Times items one by one: the source's largest, and others for about this long.
std::optional<ItemSurvey> survey_items(StageRunner& runner, SoloTimer& solo, double seconds);

}  // namespace funnel
