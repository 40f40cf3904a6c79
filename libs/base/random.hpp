#pragma once

#include <cstdint>

namespace funnel {

// SplitMix64's output for a seed and a position: the same on every machine, unlike <random>'s
// distributions, and in any order.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t bits = seed + ((position + 1) * 0x9e3779b97f4a7c15U);
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

}  // namespace funnel
