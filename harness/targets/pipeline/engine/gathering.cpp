#include "targets/pipeline/engine/gathering.hpp"

#include <fmt/core.h>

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

void open_after_batch_source(StageRunner& runner, const funnel_buffer& batch) {
  const PointSpec& spec = runner.spec();
  const std::span<const StageSpec> later = std::span(spec.stages).subspan(1);
  const auto strict = std::ranges::find_if(later, [](const StageSpec& stage) {
    return !stage.has(FUNNEL_TRAIT_IGNORES_DATA | FUNNEL_TRAIT_TAKES_ANY_BATCH);
  });
  if (strict == later.end()) {
    runner.open_batch_stages(spec.stages.front().output);
    return;
  }
  if (batch.shape[0] != spec.environment.batch_size) {
    throw Error(
        ErrorKind::failed,
        fmt::format("it gives batches of {0}, but {1} is set up for {2}. Use --batch-size {0}",
                    batch.shape[0], strict->name, spec.environment.batch_size),
        spec.stages.front().name);
  }
  runner.stage(0).require_batches(batch);
  runner.open_batch_stages(sample_of(batch));
}

}  // namespace

std::optional<CollateSettings> open_for_batches(StageRunner& runner,
                                                std::span<const Packet> examples) {
  const PointSpec& spec = runner.spec();
  const std::size_t samples = runner.sample_stages();
  const std::span<const StageSpec> batch_stages = std::span(spec.stages).subspan(samples);
  if (spec.stages.front().gives_batches) {
    open_after_batch_source(runner, format_of(examples.front().buffer));
    return std::nullopt;
  }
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
  settings.ragged = settings.consumed && batch_stages.front().has(FUNNEL_TRAIT_TAKES_RAGGED);
  settings.keeps_attachments = samples > 0 && (spec.stages[samples - 1].later_flags &
                                               FUNNEL_SETUP_ATTACHMENTS_ARE_READ) != 0;
  settings.sample = settings.ragged ? no_data() : common_format(examples, settings.data_needed);
  runner.open_batch_stages(settings.ragged ? batch_stages.front().input : settings.sample);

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
  return !last.spec().has(FUNNEL_TRAIT_IGNORES_DATA | FUNNEL_TRAIT_FANS_OUT) &&
         &last.output_memory() == settings.memory;
}

}  // namespace funnel
