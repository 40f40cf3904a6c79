// One worker's instance of a stage. Make, use and destroy it on that worker's thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "targets/pipeline/plugin_host/context.hpp"
#include "targets/pipeline/plugin_host/inner_threads.hpp"
#include "targets/pipeline/plugin_host/packet.hpp"
#include "targets/pipeline/plugin_host/replay.hpp"
#include "targets/pipeline/plugin_host/stage.hpp"

namespace funnel {

class Instance {
 public:
  Instance(Stage& stage, int worker_index);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  [[nodiscard]] Stage& stage() const { return *stage_; }
  [[nodiscard]] bool has_item_hook() const { return plugin_->before_item != nullptr && !replays(); }
  [[nodiscard]] bool replays() const { return replay_ && replay_->is_ready(); }
  [[nodiscard]] bool is_recording() const { return replay_ && !replay_->is_ready(); }
  Reported& reported() { return context_.reported; }
  // Whether the last item gave nothing by design, and so was not skipped.
  [[nodiscard]] bool has_filtered() const { return has_filtered_; }
  // Of the last ragged batch: the reasons, by index.
  [[nodiscard]] const std::map<std::size_t, std::string>& skipped_samples() const {
    return skipped_samples_;
  }
  // Why the last item was skipped.
  [[nodiscard]] const std::string& skip_reason() const { return context_.message; }

  // Once, before any call. It is apart from the constructor so that a failure still destroys.
  void start();
  void before_slice(std::uint32_t cache, std::span<const std::uint64_t> ids);

  // Moves the packet's data to the memory that the stage needs it in, if it is not there.
  void receive(Packet& packet, Scratch& scratch) const;

  // These return false if the item is skipped. On success process makes the packet the stage's
  // output, which lies in slot if that is given and fits. Further outputs wait in the scratch.
  bool before_item(const Packet& packet, std::uint32_t flags);
  bool process(Packet& packet, std::uint32_t flags, Scratch& scratch,
               const funnel_buffer* slot = nullptr);

 private:
  bool call_plugin(Packet& packet, std::uint32_t flags, Scratch& scratch,
                   const funnel_buffer* slot);
  funnel_status run_process(Packet& packet, std::uint32_t flags, OutputRequest& request);
  void take_output(Packet& packet, const OutputRequest& request) const;
  // False if it is a short one, to be left out.
  bool take_batch(Packet& packet);
  void rewind();
  bool accepted(funnel_status status);

  Stage* stage_;
  const funnel_plugin* plugin_;
  MemorySource* input_memory_;
  ThreadPools pools_;
  funnel_buffer declared_;
  funnel_context context_;
  void* instance_;
  std::optional<KeptCalls> replay_;
  bool fans_out_;
  bool has_filtered_ = false;
  std::map<std::size_t, std::string> skipped_samples_;
  // Only of a stream.
  std::optional<funnel_stream_pass> pass_;
  std::uint64_t batched_items_ = 0;
};

}  // namespace funnel
