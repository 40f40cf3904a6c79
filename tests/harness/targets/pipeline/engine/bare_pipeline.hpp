#pragma once

#include <optional>

#include "targets/pipeline/engine/gathering.hpp"
#include "targets/pipeline/engine/pipeline.hpp"
#include "targets/pipeline/engine/solo_timer.hpp"
#include "test_plugins/ledger.hpp"

namespace funnel::test {

inline Ledger& fresh_ledger() {
  const std::string file = FUNNEL_TEST_PLUGIN_DIR "/ledger.test.so";
  const Library& library = load_library(file);
  auto& ledger =
      *static_cast<Ledger*>(const_cast<void*>(library.plugin.get_extension(Ledger::kExtension)));
  ledger.ids.clear();
  return ledger;
}

// A point's pipeline, without the passes that time its stages alone.
struct BarePipeline {
  explicit BarePipeline(const PointSpec& point) : runner(point) {
    SoloTimer solo(runner);
    const std::span<const Packet> examples = solo.probe();
    if (const std::optional<CollateSettings> settings = open_for_batches(runner, examples)) {
      collator.emplace(*settings, examples);
    }
    pipeline.emplace(runner, collator ? &*collator : nullptr);
  }
  // A stretch in which each of the lane's workers finishes about this many items or batches.
  void run_laps(std::size_t lane, std::size_t laps) {
    pipeline->run({.lane = lane, .windows = {.windows = laps - 1}});
  }

  StageRunner runner;
  std::optional<Collator> collator;
  std::optional<Pipeline> pipeline;
};

}  // namespace funnel::test
