// A pipeline that ends in a server. One that Funnel starts is watched under each load.
#pragma once

#include <map>
#include <optional>

#include "experiment/server/server_process.hpp"
#include "experiment/sweep/pipeline_target.hpp"

namespace funnel {

class ServerTarget final : public Target {
 public:
  ServerTarget(const Plan& plan, PipelineTarget& pipeline) : plan_(&plan), pipeline_(&pipeline) {}

  // Returns once it answers.
  void start(const ServerStart& start, const std::vector<std::string>& leftovers);
  void stop();

  void get_ready(Result& result) override;
  std::vector<Measurement> measure(std::span<const Assignment> assignments,
                                   const Tick& tick) override;
  // One load would be in the other's queue.
  [[nodiscard]] bool can_interleave() const override { return false; }
  void describe(std::size_t index, PointResult& point) const override;
  [[nodiscard]] bool ends_sweep(const Error& error, bool has_measured) const override {
    return pipeline_->ends_sweep(error, has_measured);
  }
  // Only the client's process: a server takes too long to start.
  void dismiss() override { pipeline_->dismiss(); }

 private:
  void warm_up();
  Measurement measure_watched(const Assignment& assignment, const Tick& tick);

  const Plan* plan_;
  PipelineTarget* pipeline_;
  std::optional<ServerProcess> process_;
  // By point.
  std::map<std::size_t, std::optional<ServerAnalysis>> seen_;
};

}  // namespace funnel
