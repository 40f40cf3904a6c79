// A pipeline entry: a plugin's shared state.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/spec/notes.hpp"
#include "core/spec/point_spec.hpp"
#include "targets/pipeline/plugin_host/context.hpp"
#include "targets/pipeline/plugin_host/library.hpp"
#include "targets/pipeline/plugin_host/memory.hpp"

namespace funnel {

// Runs the plugin's describe_input, which replaces the spec's input.
void describe_stage_input(StageSpec& spec, const Environment& environment);

// Runs the plugin's configure on a spec whose input is set, and fills in its traits and output.
void configure_stage(StageSpec& spec, const Environment& environment);

// Blocks of its memory, and its instances, must be gone before it is.
class Stage {
 public:
  Stage(StageSpec spec, Environment environment);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  [[nodiscard]] const StageSpec& spec() const { return spec_; }
  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] const Library& library() const { return *library_; }
  // Read them while no callback runs.
  [[nodiscard]] const Notes& notes() const { return notes_; }
  RequestLog& requests() { return notes_.requests; }

  DatasetInfo describe_dataset();
  std::string item_name(std::uint64_t id);
  // These hold after describe_dataset.
  [[nodiscard]] bool is_stream() const;
  [[nodiscard]] std::uint64_t stream_parts() const;
  [[nodiscard]] bool knows_item_sizes() const;
  std::uint64_t item_bytes(std::uint64_t id);

  // For a stream with few parts, before any instance is made.
  void set_workers(int workers) { spec_.workers = workers; }
  // For a source of whole batches whose consumers need this one format.
  void require_batches(const funnel_buffer& format) { required_batch_ = format; }

  // The memory that it needs its input in, or null if any will do.
  [[nodiscard]] MemorySource* input_memory() const;
  [[nodiscard]] MemorySource& output_memory() const { return *output_memory_; }
  // Has it write its output where the consumer needs it, if it can.
  void feed(const Stage& consumer);

 private:
  std::optional<DatasetProfile> describe_profile();
  friend class Instance;
  class SuppliedMemory;

  funnel_context context();
  [[nodiscard]] funnel_setup setup() const;

  StageSpec spec_;
  Environment environment_;
  const Library* library_;
  std::uint32_t activity_;
  Notes notes_;
  void* shared_ = nullptr;
  std::optional<funnel_buffer> required_batch_;
  std::unique_ptr<MemorySource> supplied_input_;
  std::unique_ptr<MemorySource> supplied_output_;
  MemorySource* output_memory_ = &heap_memory();
};

}  // namespace funnel
