#include "targets/pipeline/plugin_check/trial.hpp"

#include <dlfcn.h>

#include <memory>

#include "base/clock.hpp"
#include "targets/pipeline/engine/stage_runner.hpp"
#include "targets/pipeline/plugin_check/examiner.hpp"
#include "targets/pipeline/plugin_check/memory_watch.hpp"
#include "targets/pipeline/plugin_check/trial_items.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"

namespace funnel {

namespace {

using Examiners = std::vector<std::unique_ptr<Examiner>>;

Observations merged(const Examiners& examiners) {
  Observations all;
  for (const std::unique_ptr<Examiner>& examiner : examiners) {
    const Observations& seen = examiner->seen();
    const auto keep_first = [&](auto... members) {
      ((all.*members = all.*members ? all.*members : seen.*members), ...);
    };
    keep_first(&Observations::changed_input, &Observations::unwritten, &Observations::overrun,
               &Observations::wrong_shape, &Observations::input_unseen,
               &Observations::output_unseen);
    all.calls += seen.calls;
    all.skipped += seen.skipped;
    all.skip_reason = seen.skipped > 0 ? seen.skip_reason : all.skip_reason;
  }
  return all;
}

std::optional<Leak> find_leak(StageRunner& runner, const Examiners& examiners,
                              const TrialItems& items) {
  MemoryWatch watch;
  const auto take_reading = [&] {
    const std::uint64_t calls = merged(examiners).calls;
    runner.on_all_workers([](Worker& /*worker*/) { fill_malloc_cache(); });
    fill_malloc_cache();
    watch.add(read_own_memory(calls));
  };
  take_reading();
  for (const double start = wall_seconds(); watch.wants_more(wall_seconds() - start);) {
    runner.on_all_workers(
        [&](Worker& worker) { examiners[worker.thread]->double_calls(items.packets()); });
    take_reading();
  }
  return watch.leak();
}

Observations observe(StageRunner& runner, const Trial& trial) {
  const TrialItems items(trial, runner.feed());
  if (trial.point.stages.front().is_batch()) {
    const Packet& batch = items.packets().front();
    runner.open_batch_stages(batch.samples.empty() ? format_of(sample_of(batch.buffer))
                                                   : trial.point.stages.front().input);
  }
  if (runner.has_indexes()) {
    show_progress(kNamingItems);
    for (const Packet& item : items.packets()) {
      runner.stage(0).item_name(item.ids[0]);
    }
  }

  show_progress(kProcessing);
  for (std::size_t stage = 0; stage < trial.point.stages.size(); ++stage) {
    runner.before_slice(stage, runner.worker_count(), {.count = items.packets().size()});
  }
  Examiners examiners(runner.worker_count());
  runner.on_all_workers([&](Worker& worker) {
    examiners[worker.thread] = std::make_unique<Examiner>(worker);
    for (const Packet& item : items.packets()) {
      examiners[worker.thread]->examine(item);
    }
  });
  const bool sanitized = dlsym(RTLD_DEFAULT, "__asan_init") != nullptr;
  const std::optional<Leak> leak =
      trial.watch_memory && !sanitized ? find_leak(runner, examiners, items) : std::nullopt;

  Observations seen = merged(examiners);
  seen.leak = leak;
  if (sanitized) {
    seen.memory_unseen = "AddressSanitizer holds on to freed memory";
  } else if (seen.input_unseen || trial.point.stages.back().output.memory == FUNNEL_MEMORY_DEVICE) {
    seen.memory_unseen = "the host's does not grow, but the device's cannot be seen";
  }
  show_progress(kTearingDown);
  return seen;
}

}  // namespace

Observations run_trial(const Trial& trial) {
  show_progress(kSettingUp);
  StageRunner runner(trial.point);
  return observe(runner, trial);
}

}  // namespace funnel
