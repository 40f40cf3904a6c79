#include "targets/pipeline/plugin_host/stage.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "core/spec/format.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"

namespace funnel {

namespace {

funnel_setup make_setup(const StageSpec& spec, const Environment& environment) {
  funnel_setup setup{};
  setup.struct_size = sizeof setup;
  setup.batch_size = static_cast<std::uint32_t>(environment.batch_size);
  setup.image_size = static_cast<std::uint32_t>(environment.image_size);
  setup.device = spec.device;
  setup.workers = static_cast<std::uint32_t>(spec.workers);
  setup.inner_threads = static_cast<std::uint32_t>(spec.inner_threads);
  setup.seed = environment.measure.seed;
  setup.flags = spec.input_is_generated ? FUNNEL_SETUP_INPUT_IS_GENERATED : 0;
  setup.flags |= spec.later_flags;
  // The ranks of a host have one page cache, but each its own buffers.
  setup.cache_bytes =
      environment.available_bytes * (spec.is_source() ? environment.share.ranks_on_host : 1);
  setup.name = spec.name.c_str();
  setup.dataset_path =
      environment.dataset_path.empty() ? nullptr : environment.dataset_path.c_str();
  setup.config_dir = environment.config_dir.c_str();
  setup.input = &spec.input;
  setup.wanted_kinds = spec.wanted_kinds;
  return setup;
}

funnel_buffer declared_output(const StageSpec& spec) {
  return spec.has(FUNNEL_TRAIT_KEEPS_FORMAT) ? format_of(spec.input)
                                             : format_of_kind(spec.traits.gives_kind);
}

}  // namespace

void describe_stage_input(StageSpec& spec, const Environment& environment) {
  const InStage describing(activity_id(spec.name));
  funnel_buffer wanted = std::exchange(spec.input, no_data());
  Notes notes;
  funnel_context context{.spec = &spec, .notes = &notes};
  const funnel_setup setup = make_setup(spec, environment);
  context.check(context.invoke(load_library(spec.library).plugin.describe_input, &setup, &wanted));
  spec.input = format_of(wanted);
  const bool can_be_made = wanted.kind == FUNNEL_KIND_TENSOR
                               ? wanted.dtype == FUNNEL_DTYPE_FLOAT32
                               : matches(format_of_kind(FUNNEL_KIND_IMAGE), wanted);
  if (!can_be_made || !is_fixed(spec.input)) {
    reject(
        fmt::format("it asks for {} as input, which cannot be generated", format_text(spec.input)));
  }
}

void configure_stage(StageSpec& spec, const Environment& environment) {
  const Library& library = load_library(spec.library);
  spec.traits = library.descriptor.traits;
  const funnel_buffer offered = declared_output(spec);
  spec.output = offered;
  if (library.plugin.configure != nullptr) {
    const InStage configuring(activity_id(spec.name));
    Notes notes;
    funnel_context context{.spec = &spec, .notes = &notes};
    funnel_setup setup = make_setup(spec, environment);
    setup.workers = setup.inner_threads = 0;
    context.check(context.invoke(library.plugin.configure, &setup, &spec.traits, &spec.output));
    check_traits(library, spec.traits);
  }
  // A plugin that changed its traits need not repeat the change in the output.
  spec.output = format_of(spec.output);
  if (matches(spec.output, offered) && matches(offered, spec.output) &&
      spec.output.layout == offered.layout) {
    spec.output = declared_output(spec);
  }
  if (!matches(format_of_kind(spec.output.kind), spec.output)) {
    reject(fmt::format("it describes its output as {}, which is not a valid format",
                       format_text(spec.output)));
  }
  const bool stays = spec.has(FUNNEL_TRAIT_KEEPS_FORMAT) && !spec.has(FUNNEL_TRAIT_ONLY_COPIES) &&
                     spec.traits.gives_memory == FUNNEL_MEMORY_HOST;
  spec.output.memory = stays ? spec.input.memory : spec.traits.gives_memory;
  spec.output.device =
      stays && spec.input.memory == FUNNEL_MEMORY_DEVICE ? spec.input.device : spec.device;
}

class Stage::SuppliedMemory : public MemorySource {
 public:
  SuppliedMemory(Stage& stage, std::uint32_t memory) : stage_(&stage), memory_(memory) {}

  funnel_buffer allocate(std::uint64_t bytes) override {
    const InStage allocating(stage_->activity_);
    funnel_buffer block = no_data();
    block.memory = memory_;
    block.device = stage_->spec_.device;
    block.bytes = bytes;
    funnel_context context = stage_->context();
    context.check(context.invoke(stage_->library_->memory->allocate, stage_->shared_, &block));
    if (block.data == nullptr) {
      throw Error(ErrorKind::out_of_memory, fmt::format("supplied no memory for {} bytes", bytes),
                  stage_->spec_.name);
    }
    return block;
  }

  void release(const funnel_buffer& block) noexcept override {
    const InStage releasing(stage_->activity_);
    stage_->library_->memory->release(stage_->shared_, &block);
  }

 private:
  Stage* stage_;
  std::uint32_t memory_;
};

Stage::Stage(StageSpec spec, Environment environment)
    : spec_(std::move(spec)),
      environment_(std::move(environment)),
      library_(&load_library(spec_.library)),
      activity_(activity_id(spec_.name)) {
  if (spec_.has(FUNNEL_TRAIT_SUPPLIES_INPUT_MEMORY)) {
    supplied_input_ = std::make_unique<SuppliedMemory>(*this, spec_.traits.takes_memory);
  }
  if (spec_.output.memory != FUNNEL_MEMORY_HOST && library_->memory != nullptr) {
    supplied_output_ = std::make_unique<SuppliedMemory>(*this, spec_.output.memory);
    output_memory_ = supplied_output_.get();
  } else if (spec_.has(FUNNEL_TRAIT_SHARES_BUFFERS)) {
    output_memory_ = &shareable_memory();
  }
  if (library_->plugin.open != nullptr) {
    const InStage opening(activity_);
    funnel_context callback = context();
    const funnel_setup told = setup();
    const funnel_status status = callback.invoke(library_->plugin.open, &told, &shared_);
    if (status == FUNNEL_OK && callback.error && library_->plugin.close != nullptr) {
      library_->plugin.close(shared_);
    }
    callback.check(status);
  }
}

Stage::~Stage() {
  if (library_->plugin.close != nullptr) {
    const InStage closing(activity_);
    library_->plugin.close(shared_);
  }
}

DatasetInfo Stage::describe_dataset() {
  const InStage describing(activity_);
  funnel_context callback = context();
  funnel_dataset dataset{};
  dataset.struct_size = sizeof dataset;
  callback.check(callback.invoke(library_->plugin.describe_dataset, shared_, &dataset));
  spec_.gives_batches =
      library_->batch_source != nullptr && library_->batch_source->gives_batches(shared_) != 0;
  if (is_stream() ? stream_parts() == 0 : dataset.count == 0 && !spec_.gives_batches) {
    throw Error(ErrorKind::bad_input, "the dataset has no items", spec_.name);
  }
  return {.items = dataset.count,
          .total_bytes = dataset.total_bytes,
          .median_bytes = dataset.median_bytes,
          .median_width = dataset.median_width,
          .median_height = dataset.median_height,
          .fingerprint = dataset.fingerprint == nullptr ? "" : dataset.fingerprint,
          .cache = dataset.cache,
          .time_both_caches = (dataset.flags & FUNNEL_DATASET_TIME_BOTH_CACHES) != 0,
          .cache_is_unmanaged = (dataset.flags & FUNNEL_DATASET_CACHE_IS_UNMANAGED) != 0,
          .ignores_path = (dataset.flags & FUNNEL_DATASET_IGNORES_PATH) != 0,
          .profile = describe_profile()};
}

std::optional<DatasetProfile> Stage::describe_profile() {
  if (library_->profile == nullptr || library_->profile->describe_profile == nullptr) {
    return std::nullopt;
  }
  funnel_profile given{.struct_size = sizeof given};
  library_->profile->describe_profile(shared_, &given);
  const auto spread = [](const std::uint64_t* at) {
    return Spread{at[0], at[1], at[2], at[3], at[4]};
  };
  DatasetProfile profile{.bytes = spread(given.bytes),
                         .sample = {.items = given.sampled,
                                    .unreadable = given.unreadable,
                                    .progressive_jpegs = given.progressive_jpegs,
                                    .width = spread(given.width),
                                    .height = spread(given.height),
                                    .pixels = spread(given.pixels)}};
  for (std::uint64_t index = 0; index < given.largest_count; ++index) {
    profile.largest.push_back({item_name(given.largest_ids[index]), given.largest_bytes[index]});
  }
  for (std::uint64_t index = 0; index < given.format_count; ++index) {
    profile.sample.formats[given.format_names[index]] = given.format_items[index];
  }
  return profile;
}

std::string Stage::item_name(std::uint64_t id) {
  const InStage naming(activity_);
  funnel_context callback = context();
  const char* name = library_->plugin.item_name == nullptr
                         ? nullptr
                         : library_->plugin.item_name(&callback, shared_, id);
  return name == nullptr ? fmt::format("item {}", id) : name;
}

bool Stage::is_stream() const {
  return spec_.is_source() && !spec_.gives_batches && library_->stream != nullptr;
}

std::uint64_t Stage::stream_parts() const { return library_->stream->parts(shared_); }

bool Stage::knows_item_sizes() const {
  return library_->item_sizes != nullptr && library_->item_sizes->item_bytes != nullptr;
}

std::uint64_t Stage::item_bytes(std::uint64_t id) {
  const InStage sizing(activity_);
  return library_->item_sizes->item_bytes(shared_, id);
}

MemorySource* Stage::input_memory() const {
  if (supplied_input_) {
    return supplied_input_.get();
  }
  return spec_.has(FUNNEL_TRAIT_SHARES_BUFFERS) ? &shareable_memory() : nullptr;
}

void Stage::feed(const Stage& consumer) {
  if (output_memory_ == &heap_memory() && consumer.input_memory() != nullptr) {
    output_memory_ = consumer.input_memory();
  }
}

funnel_context Stage::context() { return {.spec = &spec_, .notes = &notes_}; }

funnel_setup Stage::setup() const { return make_setup(spec_, environment_); }

}  // namespace funnel
