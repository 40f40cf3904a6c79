// One worker's instance of a stage. Make, use and destroy it on that worker's thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "runtime/plugin_host/context.hpp"
#include "runtime/plugin_host/inner_threads.hpp"
#include "runtime/plugin_host/packet.hpp"
#include "runtime/plugin_host/replay.hpp"
#include "runtime/plugin_host/stage.hpp"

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
  // Why the last item was skipped.
  [[nodiscard]] const std::string& skip_reason() const { return context_.message; }

  void before_slice(std::uint32_t cache, std::span<const std::uint64_t> ids);

  // Moves the packet's data to the memory that the stage needs it in, if it is not there.
  void receive(Packet& packet, Scratch& scratch) const;

  // These return false if the item is skipped. On success process makes the packet the stage's
  // output, which lies in slot if that is given and fits.
  bool before_item(const Packet& packet, std::uint32_t flags);
  bool process(Packet& packet, std::uint32_t flags, Scratch& scratch,
               const funnel_buffer* slot = nullptr);

 private:
  bool call_plugin(Packet& packet, std::uint32_t flags, Scratch& scratch,
                   const funnel_buffer* slot);
  bool accepted(funnel_status status);

  Stage* stage_;
  const funnel_plugin* plugin_;
  MemorySource* input_memory_;
  ThreadPools pools_;
  funnel_buffer declared_;
  funnel_context context_;
  void* instance_;
  std::optional<Replay> replay_;
};

}  // namespace funnel
