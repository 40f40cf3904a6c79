// Measures a pipeline that ends in a server. A pause would let the server's queue drain, and hide
// its latency, so this is one long stretch, which is cut into windows afterwards.
#pragma once

#include <vector>

#include "core/spec/measurement.hpp"
#include "targets/pipeline/engine/pipeline.hpp"

namespace funnel {

struct ServerLoad {
  std::vector<PipelineRound> rounds;
  RequestRecord requests;
  Load machine;
};

// Throws if no request was answered.
ServerLoad load_server(StageRunner& runner, Pipeline& pipeline);

}  // namespace funnel
