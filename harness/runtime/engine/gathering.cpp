#include "runtime/engine/gathering.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "core/spec/lanes.hpp"

namespace funnel {

namespace {

// The format that all the examples share, or KIND_NONE.
funnel_buffer common_format(std::span<const Packet> examples, bool needed) {
  const funnel_buffer first = format_of(examples.front().buffer);
  const auto odd = std::ranges::find_if(
      examples, [&first](const Packet& example) { return !matches(first, example.buffer); });
  if (odd != examples.end() && needed) {
    throw Error(ErrorKind::bad_input, unstackable_message(first, odd->buffer), kCollate);
  }
  const bool stackable = odd == examples.end() && first.kind != FUNNEL_KIND_BYTES &&
                         examples.front().buffer.memory != FUNNEL_MEMORY_DEVICE;
  return stackable || needed ? first : no_data();
}

}  // namespace

std::optional<CollateSettings> open_for_batches(StageRunner& runner,
                                                std::span<const Packet> examples) {
  const PointSpec& spec = runner.spec();
  const std::size_t samples = runner.sample_stages();
  const std::span<const StageSpec> batch_stages = std::span(spec.stages).subspan(samples);
  if (batch_stages.empty() && !is_fixed(spec.stages.back().output)) {
    return std::nullopt;
  }
  CollateSettings settings{
      .data_needed = !std::ranges::all_of(
          batch_stages,
          [](const StageSpec& stage) { return stage.has(FUNNEL_TRAIT_IGNORES_DATA); }),
      .consumed = !batch_stages.empty(),
      .batch_size = static_cast<std::size_t>(spec.environment.batch_size),
      .batches = pooled_batches(spec)};
  settings.sample = common_format(examples, settings.data_needed);
  runner.open_batch_stages(settings.sample);

  settings.memory = settings.consumed ? runner.stage(samples).input_memory() : nullptr;
  if (settings.memory == nullptr) {
    settings.memory = samples > 0 ? &runner.stage(samples - 1).output_memory() : &heap_memory();
  }
  return settings;
}

bool writes_into_batch(const StageRunner& runner, const CollateSettings& settings) {
  if (runner.sample_stages() == 0 || settings.sample.kind == FUNNEL_KIND_NONE) {
    return false;
  }
  const Stage& last = runner.stage(runner.sample_stages() - 1);
  return !last.spec().has(FUNNEL_TRAIT_IGNORES_DATA) && &last.output_memory() == settings.memory;
}

}  // namespace funnel
