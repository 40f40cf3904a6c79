// How large a config and its sweep may be. docs/limits.md lists these.
#pragma once

#include <cstddef>

namespace funnel::most {

inline constexpr std::size_t kConfigBytes = std::size_t{1} << 20U;
inline constexpr std::size_t kNesting = 64;
inline constexpr std::size_t kValues = 100'000;
inline constexpr std::size_t kKeysInObject = 2'000;
inline constexpr std::size_t kKeyBytes = 256;
inline constexpr std::size_t kStages = 100;

inline constexpr std::size_t kPoints = 20'000;
// Every point has its own copy of the pipeline and its settings.
inline constexpr std::size_t kPlanBytes = 256'000'000;
inline constexpr int kBatchSize = 1 << 20;
inline constexpr int kImageSize = 16'384;
inline constexpr int kThreads = 1024;
inline constexpr int kWorkersInPoint = 4096;
inline constexpr int kPrefetch = 1024;
inline constexpr double kSeconds = 86400;

}  // namespace funnel::most
