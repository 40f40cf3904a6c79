// What run and advise share: from the command line to a measured, saved result.
#pragma once

#include <functional>
#include <optional>

#include "cli/commands.hpp"
#include "cli/measurer.hpp"
#include "cli/result_output.hpp"
#include "plan/plan.hpp"
#include "process/supervisor.hpp"
#include "render/layout.hpp"
#include "result/result.hpp"

namespace funnel {

class Sweep {
 public:
  using View = std::string (*)(const Result&, const Style&);

  // Finds every mistake in the options and the config. With one_default_point, the default config
  // sweeps only what the options say. team is null in a plain run.
  Sweep(const RunOptions& options, bool one_default_point, Team* team);

  // Measures, calls `afterwards`, saves, prints, and gives the exit status. If either step throws,
  // it first prints what there is. A rank other than the first only measures, and never returns.
  int run(View view, const std::function<void()>& afterwards = {});

  Supervisor supervisor;
  Config config;
  std::optional<Catalog> catalog;
  Plan plan;
  Result result;

 private:
  void plan_job(bool one_default_point);
  void describe_run();
  void resume(bool advises);
  void stop(View view, bool may_save);
  void report(View view) const;
  void say_saved() const;

  const RunOptions* options_;
  std::optional<double> budget_seconds_;
  Team* team_;
  Measurer measurer_;
  std::optional<ResultOutput> output_;
};

}  // namespace funnel
