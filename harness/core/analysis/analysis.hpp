// All that Funnel concludes about one sweep point.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/costs.hpp"
#include "core/analysis/limits.hpp"
#include "core/analysis/requests.hpp"
#include "core/analysis/script.hpp"
#include "core/analysis/server.hpp"
#include "core/analysis/throughput.hpp"
#include "core/analysis/verdict.hpp"
#include "core/spec/measurement.hpp"

namespace funnel {

struct Hardware {
  double usable_cores = 1;
  // The CPUs that the process may run on, which a quota can leave above usable_cores.
  int affinity_cpus = 1;
  // The ranks that run on those CPUs.
  int sharers = 1;
};

// The source's rate alone in the cache state that the point does not use.
struct OtherCache {
  std::string cache;
  double items_per_second = 0;
};

// A rank's rate among the others, against its rate while they sleep.
struct Efficiency {
  double ratio = 1;
  // The average rank's, by that ratio.
  double one_rank_items_per_second = 0;
  // The 95% interval.
  std::optional<double> low;
  std::optional<double> high;
  // "cores", "storage", "gpu", "pcie" or "unclear". Empty without a clear loss.
  std::string cause;
};

// Of a point that a launcher's ranks ran together.
struct Scaling {
  // All ranks at the slowest one's rate, which is what synchronous training gets.
  Throughput paced;
  // The ranks that are clearly slower than the faster ones, the slowest first.
  std::vector<std::size_t> stragglers;
  // Whose stages and verdict stand for the point.
  std::size_t explained_rank = 0;
  std::optional<Efficiency> efficiency;
};

struct Analysis {
  Throughput measured;
  bool precise = false;
  double predicted = 0;
  std::vector<StageCost> stages;
  std::vector<Limit> limits;
  Bottleneck bottleneck;
  // Only if its reads were seen to be in that state.
  std::optional<OtherCache> other_cache;
  Load load;
  std::vector<GpuState> gpus;
  std::vector<Warning> warnings;
  // See Measurement. It is not stored.
  std::vector<std::int64_t> sample_shape;
  // Both are empty in a plain run. See analyse_ranks.
  std::vector<Analysis> ranks;
  std::optional<Scaling> scaling;
  // Where the pipeline is the user's own script.
  std::optional<ScriptAnalysis> script;
  // Where it ends in a server, and where Funnel started that and watched it.
  std::optional<RequestAnalysis> requests;
  std::optional<ServerAnalysis> server;

  // False for a stored point that has only a rate. Stages, limits and the bottleneck may then be
  // empty.
  [[nodiscard]] bool is_explained() const { return !limits.empty() && !bottleneck.stage.empty(); }
  // Positive if the prediction is too high.
  [[nodiscard]] double prediction_error() const {
    return (predicted / measured.items_per_second) - 1;
  }
  [[nodiscard]] double rank_count() const {
    return ranks.empty() ? 1 : static_cast<double>(ranks.size());
  }
  // The rate that the limits bound. With a straggler they are its own, and the total may pass them.
  [[nodiscard]] const Throughput& bounded() const {
    return scaling && !scaling->stragglers.empty() ? scaling->paced : measured;
  }
  [[nodiscard]] bool emulated() const;
  // Whether a stage of the loader says that its figure leaves something out.
  [[nodiscard]] bool loader_is_partial() const;
  // Whether only a part of the model ran, so that the whole would be slower.
  [[nodiscard]] bool model_is_partial() const;
  // Of the tightest limit: moving items to and from Python, which the user's loader may not pay.
  [[nodiscard]] double hand_over_share() const;
  // Whether an emulated stage sets the rate, or any rank's.
  [[nodiscard]] bool rate_is_emulated() const;
  // " (emulated)" for a figure that follows from the rate, if that may be so. Otherwise nothing.
  [[nodiscard]] std::string emulation_mark() const {
    return (is_explained() ? rate_is_emulated() : emulated()) ? " (emulated)" : "";
  }
  // Per item, of all the stages alone with their workers.
  [[nodiscard]] double cpu_seconds() const;
  [[nodiscard]] int workers() const;
  // "image", or what the model calls its items.
  [[nodiscard]] std::string item() const;
  // "img/s", "sequences/s".
  [[nodiscard]] std::string unit() const { return item() == "image" ? "img/s" : item() + "s/s"; }
};

Analysis analyse(const Measurement& measurement, const Hardware& hardware);

}  // namespace funnel
