// Makes a stage free: after a few real calls, it hands their outputs out again and again.
#pragma once

#include <cstddef>
#include <deque>

#include "targets/pipeline/plugin_host/packet.hpp"
#include "targets/pipeline/plugin_host/scratch.hpp"

namespace funnel {

class KeptCalls {
 public:
  explicit KeptCalls(std::size_t calls) : calls_(calls) {}

  [[nodiscard]] bool is_ready() const { return kept_.size() == calls_ || bytes_ > kMostBytes; }
  // Where the next real call puts its output, which then stays there.
  Scratch& storage() {
    return storage_.size() > kept_.size() ? storage_.back() : storage_.emplace_back();
  }

  void keep(Packet& output, bool passed_input) {
    if (!passed_input) {
      output.block = nullptr;
      bytes_ += output.buffer.bytes;
    }
    kept_.push_back({output, passed_input});
  }

  // Gives what the call fanned out to, if anything.
  FanOut& play(Packet& packet) {
    const std::size_t turn = played_++ % kept_.size();
    const Kept& kept = kept_[turn];
    if (!kept.passed_input) {
      packet.resize(kept.output.ids.size());
      packet.buffer = kept.output.buffer;
      packet.labels = kept.output.labels;
      packet.source = kept.output.source;
      packet.block = nullptr;
      packet.samples.clear();
      packet.skipped = kept.output.skipped;
      packet.attachments = kept.output.attachments;
    }
    return storage_[turn].fan_out;
  }

 private:
  static constexpr std::uint64_t kMostBytes = 64U << 20U;
  struct Kept {
    Packet output;
    bool passed_input;
  };

  std::size_t calls_;
  std::deque<Scratch> storage_;
  std::deque<Kept> kept_;
  std::uint64_t bytes_ = 0;
  std::size_t played_ = 0;
};

}  // namespace funnel
