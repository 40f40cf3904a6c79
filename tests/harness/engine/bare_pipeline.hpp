#pragma once

#include <optional>

#include "engine/alone.hpp"
#include "engine/gathering.hpp"
#include "engine/pipeline.hpp"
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

// A point's pipeline, without the slices that time its stages alone.
struct BarePipeline {
  explicit BarePipeline(const PointSpec& point) : rig(point) {
    Alone alone(rig);
    const std::span<const Packet> examples = alone.probe();
    if (const std::optional<CollateSettings> settings = open_for_batches(rig, examples)) {
      collator.emplace(*settings, examples);
    }
    pipeline.emplace(rig, collator ? &*collator : nullptr);
  }
  Rig rig;
  std::optional<Collator> collator;
  std::optional<Pipeline> pipeline;
};

}  // namespace funnel::test
