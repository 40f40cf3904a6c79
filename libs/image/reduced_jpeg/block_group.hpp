// How the decoder keeps a JPEG's coefficients.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace funnel::image {

// Neighbouring blocks, one to a lane, so that vector code needs no shuffles.
struct alignas(64) BlockGroup {
  static constexpr std::size_t kLanes = 16;
  // The places from 64 up take the writes that the readers do not stop to prevent.
  static constexpr std::size_t kPlaces = 80;

  std::array<std::int16_t, kPlaces * kLanes> coefficients;  // by zigzag place, then by lane
};

// By vertical frequency, then by horizontal.
inline constexpr auto kZigzagPlace = [] {
  std::array<std::array<std::size_t, 8>, 8> places{};
  std::size_t next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int down = diagonal % 2 == 1 ? step : diagonal - step;
      if (down < 8 && diagonal - down < 8) {
        places[down][diagonal - down] = next++;
      }
    }
  }
  return places;
}();

// A batch is kLanes units. One component's blocks of it fill whole groups, row by row. This counts
// the lanes before a unit's first block in one of its rows. Its others there follow in that group.
inline std::size_t lanes_before(std::size_t unit, std::size_t row, std::size_t blocks_across) {
  return (row * BlockGroup::kLanes + unit) * blocks_across;
}

inline std::int16_t* lane_at(BlockGroup* groups, std::size_t lanes) {
  return &groups[lanes / BlockGroup::kLanes].coefficients[lanes % BlockGroup::kLanes];
}

}  // namespace funnel::image
