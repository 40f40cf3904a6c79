#include "planning/plan/chain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/spec/format.hpp"
#include "planning/plan/generated_input.hpp"

namespace funnel {

namespace {

template <typename Bridges>
std::string bridge_hint(Catalog& catalog, const Bridges& bridges) {
  for (const std::string& stage : catalog.stages()) {
    const std::optional<Descriptor>& bridge = catalog.backends(stage).front()->descriptor;
    if (bridge && bridges(bridge->traits)) {
      return fmt::format(" Did you mean to put \"{}\" between them?", stage);
    }
  }
  return "";
}

bool accepts_memory(const StageSpec& stage) {
  const std::uint32_t wanted = stage.traits.takes_memory;
  const std::uint32_t given = stage.input.memory;
  const bool any_host =
      wanted == FUNNEL_MEMORY_HOST || stage.has(FUNNEL_TRAIT_SUPPLIES_INPUT_MEMORY);
  return wanted == FUNNEL_MEMORY_ANY || wanted == given ||
         (any_host && given != FUNNEL_MEMORY_DEVICE);
}

void check_order(const ResolvedEntry& entry, const StageSpec& before) {
  const StageSpec& stage = entry.spec;
  if (stage.is_source()) {
    entry.origin.reject(fmt::format("{} reads a dataset, so it must come first.", stage.name));
  }
  if (before.has(FUNNEL_TRAIT_SENDS_REQUESTS)) {
    entry.origin.reject(fmt::format("{} sends to a server, so it must come last.", before.name));
  }
  if (before.is_batch() && !stage.is_batch()) {
    entry.origin.reject(fmt::format("{} takes one item, but {} gives a batch. Move it before {}.",
                                    stage.name, before.name, before.name));
  }
  if (before.is_batch() && stage.has(FUNNEL_TRAIT_TAKES_RAGGED)) {
    entry.origin.reject(fmt::format(
        "{} takes unstacked items, so it must be the first batch stage. Move it before {}.",
        stage.name, before.name));
  }
  if (!before.is_batch() && stage.is_batch() && stage.input.memory == FUNNEL_MEMORY_DEVICE &&
      !stage.has(FUNNEL_TRAIT_IGNORES_DATA)) {
    entry.origin.reject(fmt::format(
        "{} takes a batch, but {} gives samples in device memory, which Funnel cannot gather.",
        stage.name, before.name));
  }
}

void check_input(ResolvedEntry& entry, const StageSpec* before, Catalog& catalog) {
  StageSpec& stage = entry.spec;
  if (stage.is_source()) {
    stage.input = no_data();
    return;
  }
  const std::string giver = before == nullptr ? "the generated input is" : before->name + " gives";
  const bool content_with_nothing =
      stage.input.kind == FUNNEL_KIND_NONE && stage.has(FUNNEL_TRAIT_IGNORES_DATA);
  if ((stage.traits.takes_kinds & stage.input.kind) == 0 && !content_with_nothing) {
    entry.origin.reject(fmt::format(
        "{} takes {}, but {} {}.{}", stage.name, kinds_text(stage.traits.takes_kinds), giver,
        kinds_text(stage.input.kind), bridge_hint(catalog, [&stage](const funnel_traits& bridge) {
          return (bridge.takes_kinds & stage.input.kind) != 0 &&
                 (bridge.gives_kind & stage.traits.takes_kinds) != 0 &&
                 (bridge.role != FUNNEL_ROLE_BATCH);
        })));
  }
  if (!accepts_memory(stage)) {
    const std::string hint = bridge_hint(catalog, [&stage](const funnel_traits& bridge) {
      return (bridge.flags & FUNNEL_TRAIT_ONLY_COPIES) != 0 &&
             (bridge.gives_memory == FUNNEL_MEMORY_DEVICE) ==
                 (stage.traits.takes_memory == FUNNEL_MEMORY_DEVICE);
    });
    entry.origin.reject(fmt::format("{} takes data in {} memory, but {} data in {} memory.{}",
                                    stage.name, memory_text(stage.traits.takes_memory), giver,
                                    memory_text(stage.input.memory), hint));
  }
  if (stage.traits.takes_memory == FUNNEL_MEMORY_DEVICE && stage.input.device != stage.device) {
    entry.origin.reject(fmt::format("{} is on device {}, but {} data on device {}.", stage.name,
                                    stage.device, giver, stage.input.device));
  }
}

}  // namespace

void connect_stages(std::span<ResolvedEntry> entries, const Environment& environment,
                    Inspector& inspector, Catalog& catalog) {
  const StageSpec* before = nullptr;
  std::size_t connected = 0;
  for (ResolvedEntry& entry : entries) {
    StageSpec& stage = entry.spec;
    stage.wanted_kinds = receivers_of(entries.subspan(++connected)).kinds;
    stage.input_is_generated =
        before == nullptr && entry.descriptor->traits.role != FUNNEL_ROLE_SOURCE;
    stage.input = before == nullptr ? no_data() : before->output;
    if (stage.input_is_generated) {
      stage.input = generated_input(entries, environment, inspector);
    }
    stage.traits = entry.descriptor->traits;
    // A plugin's configure is never shown input that it did not ask for.
    check_input(entry, before, catalog);
    stage = entry.asking([&] { return inspector.configure(stage, environment); });
    stage.input_is_generated = stage.input_is_generated && !stage.is_source();
    check_input(entry, before, catalog);
    if (before != nullptr) {
      check_order(entry, *before);
    }
    before = &stage;
  }
}

}  // namespace funnel
