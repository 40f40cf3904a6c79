// Gets a plan's points measured: by this process's child, and by every other rank's.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/progress.hpp"
#include "experiment/sweep/target.hpp"
#include "planning/plan/plan.hpp"
#include "results/result/result.hpp"
#include "system/gpu/observation.hpp"
#include "targets/pipeline/process/supervisor.hpp"
#include "targets/pipeline/ranks/messages.hpp"
#include "targets/pipeline/ranks/rank_group.hpp"

namespace funnel {

class PipelineTarget final : public Target {
 public:
  // group is null in a plain run.
  PipelineTarget(Plan& plan, Supervisor& supervisor, RankGroup* group);

  // Makes any synthetic photos, and gives the plan's points and the result their path. Every rank
  // calls it.
  void get_ready(Result& result) override;
  std::vector<Measurement> measure(std::span<const Assignment> assignments,
                                   const Tick& tick) override;
  [[nodiscard]] bool can_interleave() const override { return true; }
  [[nodiscard]] bool ends_sweep(const Error& error, bool has_measured) const override;
  void dismiss() override;

  // What a rank other than the first does, until the run ends.
  [[noreturn]] void follow();

 private:
  void get_ready_here(Result& result);
  std::filesystem::path make_synthetic_photos(int threads);
  std::vector<Measurement> measure_here(std::span<const Assignment> assignments,
                                        std::uint64_t order_seed, const Tick& tick);
  std::vector<Measurement> measure_with_ranks(const Order& order, const Tick& tick);

  Plan* plan_;
  Supervisor* supervisor_;
  RankGroup* group_;
  std::optional<PriorGpuUse> prior_gpu_use_;
};

}  // namespace funnel
