#include "results/file/script_keys.hpp"

#include <utility>

#include "results/file/step_keys.hpp"

namespace funnel {

namespace {

void loop_time_keys(Keys& keys, LoopTime& time) {
  keys("seconds", time.seconds);
  keys.nested("shares", time, [](Keys& own, LoopTime& shares) {
    own("data_wait", shares.data_wait);
    own("step", shares.step);
    own("stalls", shares.stalls);
    own("between_epochs", shares.between_epochs);
  });
}

void loop_keys(Keys& keys, Loop& loop) {
  keys("rank", loop.rank);
  keys("steps", loop.steps, kExact);
  keys("items_per_second", loop.items_per_second);
  loop_time_keys(keys, loop);
  keys("framework", loop.framework, kNullIfEmpty);
  keys("steps_from", loop.steps_from);
  keys("workers", loop.workers);
  keys("loader_cpu_share", loop.loader_cpu_share);
  keys.nested("between_epochs", loop.gap, [](Keys& own, EpochGap& gap) {
    own("first_batch", gap.first_batch);
    own("closing_loader", gap.closing_loader);
    own("validation", gap.validation);
    own("other_code", gap.other_code);
  });
}

void function_keys(Keys& keys, CostlyFunction& function) {
  keys("name", function.place.function);
  keys("file", function.place.file);
  keys("line", function.place.line);
  keys("process", function.process);
  keys("thread", function.thread, kNullIfEmpty);
  keys("share", function.share);
  keys("inside", function.inside, kNullIfEmpty);
  keys("caller", function.caller, kNullIfEmpty);
  keys("called_at", function.called_at, kNullIfEmpty);
  keys("job_share", function.cost);
  keys("computing_share", function.computing);
  keys("io_share", function.in_io);
}

void stack_keys(Keys& keys, ScriptAnalysis& script) {
  using Stack = std::pair<std::vector<std::string>, double>;
  std::vector<Stack> stacks(script.stack_seconds.begin(), script.stack_seconds.end());
  keys.nested("stacks", stacks, [](Keys& own, Stack& stack) {
    own("frames", stack.first);
    own("seconds", stack.second);
  });
  script.stack_seconds = {stacks.begin(), stacks.end()};
}

}  // namespace

void script_keys(Keys& keys, std::optional<ScriptAnalysis>& script) {
  if (keys.present(script, "functions")) {
    std::vector<Loop>& loops = script->loops;
    if (!loops.empty()) {
      keys.nested("loop", loops.front(), loop_keys);
    }
    if (!loops.empty() || keys.reading()) {
      keys.nested("rank_loops", loops, loop_keys);
    }
    if (!loops.empty()) {
      keys.nested("loop_timeline", loops.front().timeline, loop_time_keys);
    }
    keys.nested("functions", script->functions, function_keys);
    stack_keys(keys, *script);
    step_keys(keys, script->steps);
  }
  keys.fill({"loop", "rank_loops", "loop_timeline", "functions", "stacks", "gpu_time", "step_time"},
            nullptr);
}

}  // namespace funnel
