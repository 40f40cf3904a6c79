#include "targets/pipeline/plugin_check/trial_items.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "funnel/cpp/buffer.hpp"
#include "planning/synthetic/photos.hpp"

namespace funnel {

TrialItems::TrialItems(const Trial& trial, const Feed& feed) {
  const StageSpec& first = trial.point.stages.front();
  if (first.is_source()) {
    add_indexes(feed);
  } else if (is_fixed(first.input)) {
    add(feed, 0);
    add(feed, 1);
  } else if (first.input.kind == FUNNEL_KIND_BYTES && !trial.files.empty()) {
    for (const std::string& file : trial.files) {
      std::optional<std::string> content = read_file(file);
      if (!content) {
        reject("cannot read " + file + ": " + errno_text());
      }
      add_file(feed, std::move(*content));
    }
  } else {
    add_varied(feed, first.input.kind, trial.point.environment);
  }
  if (first.has(FUNNEL_TRAIT_TAKES_RAGGED)) {
    gather(static_cast<std::size_t>(trial.point.environment.batch_size));
  } else if (first.is_batch()) {
    stack(static_cast<std::size_t>(trial.point.environment.batch_size));
  }
}

Packet& TrialItems::add(const Feed& feed, std::uint64_t position) {
  feed.fill(packets_.emplace_back(), position);
  return packets_.back();
}

void TrialItems::add_copy(const Feed& feed, funnel_buffer buffer) {
  blocks_.emplace_back().hold_copy(buffer, heap_memory());
  add(feed, packets_.size()).buffer = buffer;
}

void TrialItems::add_file(const Feed& feed, std::string content) {
  funnel_buffer buffer = bytes_format(std::ssize(content));
  pack(buffer);
  buffer.data = content.data();
  add_copy(feed, buffer);
}

// The first and the last too, where a source is likeliest to be off by one.
void TrialItems::add_indexes(const Feed& feed) {
  constexpr std::uint64_t kDrawn = 4;
  for (std::uint64_t position = 0; position < std::min(feed.count(), kDrawn); ++position) {
    add(feed, position);
  }
  for (const std::uint64_t id : {std::uint64_t{0}, feed.count() - 1}) {
    if (std::ranges::none_of(packets_, [id](const Packet& item) { return item.ids[0] == id; })) {
      add(feed, packets_.size()).ids[0] = id;
    }
  }
}

// The smallest first, for a stage that sizes something by its first item.
void TrialItems::add_varied(const Feed& feed, std::uint32_t kind, const Environment& environment) {
  const int side = std::min(environment.image_size, kMaxSyntheticSide / 4);
  for (const auto& [height, width] :
       {std::pair{(side / 2) + 1, side}, std::pair{(2 * side) + 1, side + 3}}) {
    if (kind == FUNNEL_KIND_BYTES) {
      const std::vector<std::uint8_t> jpeg = synthetic_jpeg(width, height, packets_.size());
      add_file(feed, {jpeg.begin(), jpeg.end()});
    } else {
      const Feed images(image_format(height, width), environment);
      Packet image;
      images.fill(image, 0);
      add_copy(feed, image.buffer);
    }
  }
}

void TrialItems::gather(std::size_t batch_size) {
  Packet batch;
  for (std::size_t index = 0; index < batch_size; ++index) {
    batch.samples.push_back(packets_[index % packets_.size()].buffer);
  }
  batch.resize(batch_size);
  packets_ = {batch};
}

// Makes one batch, from the samples that have the first one's shape.
void TrialItems::stack(std::size_t batch_size) {
  const funnel_buffer format = format_of(packets_.front().buffer);
  std::erase_if(packets_, [&format](const Packet& item) { return !matches(format, item.buffer); });
  Packet batch{.buffer = batch_of(format, static_cast<std::int64_t>(batch_size))};
  blocks_.emplace_back().hold(batch.buffer, heap_memory());
  batch.resize(batch_size);
  for (std::size_t index = 0; index < batch_size; ++index) {
    const Packet& sample = packets_[index % packets_.size()];
    batch.ids[index] = sample.ids[0];
    batch.seeds[index] = sample.seeds[0];
    std::memcpy(Output(batch.buffer).bytes().data() + (index * sample.buffer.bytes),
                sample.buffer.data, sample.buffer.bytes);
  }
  packets_ = {batch};
}

}  // namespace funnel
