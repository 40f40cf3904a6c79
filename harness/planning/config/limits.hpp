// How large a config and its sweep may be. See also base/json_document.cpp.
// docs/reference/limits.md lists them all.
#pragma once

#include <cstddef>

namespace funnel {

inline constexpr std::size_t kMaxConfigBytes = std::size_t{1} << 20U;
inline constexpr std::size_t kMaxStages = 100;

inline constexpr std::size_t kMaxPoints = 20'000;
// Every point has its own copy of the pipeline and its settings.
inline constexpr std::size_t kMaxPlanBytes = 256'000'000;
inline constexpr int kMaxBatchSize = 1 << 20;
inline constexpr int kMaxImageSize = 16'384;
inline constexpr int kMaxThreads = 1024;
inline constexpr int kMaxWorkersInPoint = 4096;
inline constexpr int kMaxPrefetch = 1024;
inline constexpr double kMaxSeconds = 86400;

}  // namespace funnel
