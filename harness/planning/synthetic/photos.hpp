// A stand-in for a folder of photographs, the same on every machine.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "core/spec/synthetic_spec.hpp"

namespace funnel {

inline constexpr int kMaxSyntheticSide = 16384;

// A JPEG that costs about as much to decode as a photograph of its size.
std::vector<std::uint8_t> synthetic_jpeg(int width, int height, std::uint64_t seed);

// The cached folder that holds the set, made first if it is missing or damaged. Rejects a set that
// does not fit on the disk. progress runs on the calling thread, only while the set is being made
// or waited for; it may be empty, and may throw to cancel.
std::filesystem::path ensure_synthetic_photos(const SyntheticSpec& spec, int threads,
                                              const std::function<void(int done)>& progress);

}  // namespace funnel
