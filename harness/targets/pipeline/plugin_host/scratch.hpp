// The storage that one stage's calls reuse.
#pragma once

#include <cstdint>
#include <deque>

#include "base/random.hpp"
#include "targets/pipeline/plugin_host/memory.hpp"
#include "targets/pipeline/plugin_host/packet.hpp"

namespace funnel {

// What one call of a stage that fans out gave.
struct FanOut {
  struct Item {
    Block block;
    funnel_buffer buffer{};
    std::int64_t label = -1;
  };
  // Only the first `count` are of this call.
  std::deque<Item> items;
  std::size_t count = 0;
  MemorySource* source = nullptr;
};

struct Scratch {
  Block input;
  Block output;
  FanOut fan_out;

  // Starts to hand out these items, made from that input. They are this scratch's own, or a
  // replay's.
  void hand_out(FanOut& given, const Packet& from) {
    given_ = &given;
    next_ = 0;
    from_ = from;
  }

  // Makes the packet the next of them. False if there is none left.
  bool next_item(Packet& packet) {
    if (given_ == nullptr || next_ == given_->count) {
      return false;
    }
    FanOut::Item& item = given_->items[next_];
    packet = from_;
    packet.labels[0] = item.label;
    packet.seeds[0] = mix(from_.seeds[0], next_++);
    packet.buffer = item.buffer;
    packet.source = given_->source;
    packet.block = given_ == &fan_out ? &item.block : nullptr;
    return true;
  }

  void drop_items() { given_ = nullptr; }
  [[nodiscard]] std::size_t items_left() const {
    return given_ == nullptr ? 0 : given_->count - next_;
  }

 private:
  FanOut* given_ = nullptr;
  std::size_t next_ = 0;
  Packet from_;
};

}  // namespace funnel
