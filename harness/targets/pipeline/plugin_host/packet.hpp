#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/spec/format.hpp"
#include "funnel/plugin.h"
#include "targets/pipeline/plugin_host/memory.hpp"

namespace funnel {

// An item or a batch on its way through the stages. Copying one copies no data.
struct Packet {
  std::vector<std::uint64_t> ids;
  std::vector<std::int64_t> labels;
  std::vector<std::uint64_t> seeds;
  funnel_buffer buffer = no_data();
  // Where the buffer's memory came from.
  MemorySource* source = nullptr;
  // The block that holds the data, if the packet's holder may take it away.
  Block* block = nullptr;
  // Of a ragged batch, whose own buffer has no data.
  std::vector<funnel_buffer> samples;
  // The items of a batch that keep their rows, but were skipped.
  std::size_t skipped = 0;
  // By item. It may be shorter than the ids, and hold nulls.
  std::vector<std::shared_ptr<const std::string>> attachments;
  // The size in the source of the item that it came from. Zero if that is unknown.
  double source_bytes = 0;

  [[nodiscard]] std::size_t items() const { return ids.size() - skipped; }

  void resize(std::size_t count) {
    ids.resize(count);
    labels.resize(count, -1);
    seeds.resize(count);
  }
};

}  // namespace funnel
