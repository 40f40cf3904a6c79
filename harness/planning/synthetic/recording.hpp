#pragma once

#include <cstdint>
#include <vector>

namespace funnel::synthetic {

inline constexpr int kSampleRate = 16'000;

// A WAV file of a gliding tone in noise: one channel of 16 bits, from a fifth of `seconds` to 1.8
// times.
std::vector<std::uint8_t> synthetic_wav(int seconds, std::uint64_t seed);

}  // namespace funnel::synthetic
