#include "targets/pipeline/engine/feed.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/random.hpp"
#include "funnel/cpp/buffer.hpp"
#include "planning/synthetic/photos.hpp"

namespace funnel {

namespace {

constexpr std::uint64_t kGeneratedItems = 4;

void fill_randomly(const funnel_buffer& buffer, std::uint64_t seed) {
  std::uint64_t position = 0;
  if (buffer.dtype == FUNNEL_DTYPE_FLOAT32) {
    std::ranges::generate(Output(buffer).as<float>(), [&] {
      return (static_cast<float>(mix(seed, position++) >> 40U) * 0x1p-23F) - 1;
    });
  } else {
    std::ranges::generate(Output(buffer).bytes(),
                          [&] { return static_cast<std::uint8_t>(mix(seed, position++)); });
  }
}

}  // namespace

// A Feistel network permutes the next power of four; walking its cycle leads back into the range.
std::uint64_t shuffled(std::uint64_t index, std::uint64_t count, std::uint64_t seed) {
  const auto half_bits = static_cast<unsigned>((std::bit_width(count) + 1) / 2);
  const std::uint64_t mask = (std::uint64_t{1} << half_bits) - 1;
  do {
    std::uint64_t left = index >> half_bits;
    std::uint64_t right = index & mask;
    for (std::uint64_t round = 0; round < 4; ++round) {
      left ^= mix(mix(seed, round), right) & mask;
      std::swap(left, right);
    }
    index = (left << half_bits) | right;
  } while (index >= count);
  return index;
}

Feed::Feed(std::uint64_t items, std::uint64_t seed, const Share& share)
    : count_((items + share.ranks - 1 - share.rank) / share.ranks),
      seed_(seed),
      dataset_items_(items),
      rank_(share.rank),
      ranks_(share.ranks) {}

Feed::Feed(const funnel_buffer& format, const Environment& environment)
    : count_(kGeneratedItems), seed_(environment.measure.seed), generated_(kGeneratedItems) {
  std::uint64_t index = 0;
  for (Generated& item : generated_) {
    const std::uint64_t seed = mix(seed_, index++);
    if (format.kind == FUNNEL_KIND_BYTES) {
      const SyntheticSpec photo;
      std::vector<std::uint8_t> jpeg = synthetic_jpeg(photo.width, photo.height, seed);
      item.buffer = bytes_format(static_cast<std::int64_t>(jpeg.size()));
      pack(item.buffer);
      item.buffer.data = jpeg.data();
      item.block.hold_copy(item.buffer, heap_memory());
    } else {
      item.buffer = format;
      pack(item.buffer);
      item.block.hold(item.buffer, heap_memory());
      fill_randomly(item.buffer, seed);
    }
  }
}

void Feed::spread_by_size(const std::function<std::uint64_t(std::uint64_t id)>& bytes_of) {
  // Beyond this many items, a plain shuffle already mixes the sizes evenly.
  constexpr std::uint64_t kMostItems = 65536;
  using Item = std::pair<std::uint64_t, std::uint64_t>;
  std::vector<Item> by_size(std::min(count_, kMostItems));
  for (std::uint64_t position = 0; position < by_size.size(); ++position) {
    by_size[position] = {bytes_of(id_at(position)), id_at(position)};
  }
  std::ranges::stable_sort(by_size, {}, &Item::first);

  // Steps of the golden ratio around a circle cover it evenly, from any start and for any length.
  // The nth smallest of them takes the nth smallest item.
  const double start = static_cast<double>(mix(seed_, rank_) >> 11U) * 0x1p-53;
  std::vector<std::pair<double, std::uint64_t>> steps(by_size.size());
  for (std::uint64_t position = 0; position < steps.size(); ++position) {
    const double turns = start + (static_cast<double>(position) * std::numbers::phi);
    steps[position] = {turns - std::floor(turns), position};
  }
  std::ranges::sort(steps);
  first_ids_.resize(steps.size());
  first_bytes_.resize(steps.size());
  for (std::size_t nth = 0; nth < steps.size(); ++nth) {
    first_ids_[steps[nth].second] = by_size[nth].second;
    const auto bytes = static_cast<double>(by_size[nth].first);
    first_bytes_[steps[nth].second] = bytes;
    mean_bytes_ += bytes / static_cast<double>(steps.size());
  }
}

std::uint64_t Feed::id_at(std::uint64_t position) const {
  if (!generated_.empty()) {
    return position;
  }
  const std::uint64_t index = position % count_;
  return index < first_ids_.size() ? first_ids_[index]
                                   : shuffled((index * ranks_) + rank_, dataset_items_, seed_);
}

void Feed::fill(Packet& packet, std::uint64_t position) const {
  packet.resize(1);
  packet.ids[0] = id_at(position);
  packet.labels[0] = -1;
  packet.seeds[0] = mix(seed_, (position * ranks_) + rank_);
  packet.buffer = generated_.empty() ? no_data() : generated_[position % count_].buffer;
  packet.source = &heap_memory();
  packet.block = nullptr;
  packet.skipped = 0;
  packet.attachments.clear();
  const std::uint64_t index = position % count_;
  packet.source_bytes = index < first_bytes_.size() ? first_bytes_[index] : mean_bytes_;
}

}  // namespace funnel
