// What ranks say to each other. All run one build, so the encoding is private to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "targets/pipeline/process/channel.hpp"
#include "targets/pipeline/ranks/outline.hpp"
#include "targets/pipeline/ranks/placement.hpp"

namespace funnel {

// One run of one of the plan's points.
struct Assignment {
  std::size_t point = 0;
  std::size_t run = 0;
  // In place of the config's time, if it is less.
  double most_seconds = std::numeric_limits<double>::infinity();
  bool time_items = false;
};

// From the first rank.
struct Order {
  enum class Kind : std::uint8_t { measure, go_on, dismiss };
  Kind kind = Kind::dismiss;
  std::vector<Assignment> assignments;
  std::uint64_t order_seed = 0;
  // For go_on: the bits that any rank set.
  std::uint8_t votes = 0;
};

Message encode_order(const Order& order);
Order decode_order(const Message& message);

Message encode_outline(const Outline& outline);
Outline decode_outline(const Message& message);

Message encode_rank_infos(const std::vector<RankInfo>& rank_infos);
std::vector<RankInfo> decode_rank_infos(const Message& message);

}  // namespace funnel
