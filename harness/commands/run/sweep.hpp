// What run and advise share: from the command line to a measured, saved result.
#pragma once

#include <functional>
#include <optional>

#include "base/terminal.hpp"
#include "commands/run/command.hpp"
#include "experiment/server/server_target.hpp"
#include "experiment/sweep/job_target.hpp"
#include "experiment/sweep/pipeline_target.hpp"
#include "planning/plan/plan.hpp"
#include "results/file/result_output.hpp"
#include "results/result/result.hpp"
#include "targets/pipeline/process/supervisor.hpp"

namespace funnel {

using ResultView = std::string (*)(const Result&, const Style&);

class Sweep {
 public:
  // Finds every mistake in the options and the config. If it advises, the default config sweeps
  // only what the options say. group is null in a plain run.
  Sweep(const RunOptions& options, bool advises, RankGroup* group);

  // Measures, calls `afterwards`, saves, prints, and gives the exit status. If either step throws,
  // it first prints what there is. A rank other than the first only measures, and never returns.
  int run(ResultView view, const std::function<void()>& afterwards = {});

  Supervisor supervisor;
  Config config;
  std::optional<Catalog> catalog;
  Plan plan;
  Result result;
  // Where the user's script is the pipeline.
  std::optional<JobTarget> job;
  // Where the pipeline ends in a server.
  std::optional<ServerTarget> server;

 private:
  void plan_script(bool advises);
  void plan_pipeline(bool advises);
  void make_points();
  void meet_server();
  void describe_run();
  void resume(bool advises);
  void stop(ResultView view, bool may_save);
  void report(ResultView view) const;
  void say_saved() const;

  const RunOptions* options_;
  std::optional<double> budget_seconds_;
  Environment environment_;
  bool has_default_config_ = false;
  std::vector<Warning> config_notes_;
  std::optional<ServerStart> server_start_;
  RankGroup* group_;
  PipelineTarget pipeline_;
  Target* target_ = &pipeline_;
  std::optional<ResultOutput> output_;
};

}  // namespace funnel
