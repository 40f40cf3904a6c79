// The endless, seeded sequence of items that enters the first stage.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/spec/point_spec.hpp"
#include "targets/pipeline/plugin_host/packet.hpp"

namespace funnel {

// A permutation of [0, count) that needs no memory, however large the dataset.
std::uint64_t shuffled(std::uint64_t index, std::uint64_t count, std::uint64_t seed);

class Feed {
 public:
  // Indexes into a source. The order repeats, so any count() items in a row are distinct. Ranks
  // that have the same seed take its items in turn.
  Feed(std::uint64_t items, std::uint64_t seed, const Share& share = {});
  // Generated data of this format, for a pipeline without a source.
  Feed(const funnel_buffer& format, const Environment& environment);

  // Reorders the first items so that any run of them holds each size in proportion. A few seconds
  // then meet as many of the rare large items as they should, and not as many as chance gives.
  void spread_by_size(const std::function<std::uint64_t(std::uint64_t id)>& bytes_of);

  // The items that differ from each other.
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t id_at(std::uint64_t position) const;
  // The same position always gives the same item, with the same seed.
  void fill(Packet& packet, std::uint64_t position) const;

 private:
  struct Generated {
    funnel_buffer buffer{};
    Block block;
  };

  std::uint64_t count_;
  std::uint64_t seed_;
  std::uint64_t dataset_items_ = 0;
  std::uint64_t rank_ = 0;
  std::uint64_t ranks_ = 1;
  std::vector<std::uint64_t> first_ids_;
  // Their sizes. Their mean stands for those of later items.
  std::vector<double> first_bytes_;
  double mean_bytes_ = 0;
  std::vector<Generated> generated_;
};

}  // namespace funnel
