// What stages say about themselves and their data, apart from timings.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/warning.hpp"
#include "core/spec/dataset_profile.hpp"

namespace funnel {

using Facts = std::map<std::string, std::string>;

// These say that something other than what the user may expect was measured.
inline constexpr const char* kBackendFallback = "backend_fallback";
inline constexpr const char* kCopiesLeftOut = "copies_left_out";
inline constexpr const char* kModelEmulated = "model_emulated";

// The rate depends on what earlier points and runs have read.
inline constexpr const char* kSlowFirstTouch = "slow_first_touch";

struct SkippedItem {
  std::string path;
  std::string stage;
  std::string reason;
};

// See funnel_dataset.
struct Traffic {
  std::uint64_t requests = 0;
  std::uint64_t retries = 0;
  std::uint64_t bytes = 0;
};

struct DatasetInfo {
  // Zero if a stream does not know.
  std::uint64_t items = 0;
  std::uint64_t total_bytes = 0;
  std::uint64_t median_bytes = 0;
  std::uint32_t median_width = 0;
  std::uint32_t median_height = 0;
  std::string fingerprint;
  std::uint32_t cache = 0;
  bool time_both_caches = false;
  bool cache_is_unmanaged = false;
  bool ignores_path = false;
  std::optional<DatasetProfile> profile;

  [[nodiscard]] bool is_same_as(const DatasetInfo& other) const {
    return items == other.items && fingerprint == other.fingerprint;
  }
  // Whether this many readers will often want the same item at once.
  [[nodiscard]] bool is_small_for(int readers) const {
    return readers > 1 && items > 0 &&
           items < std::uint64_t{4} * static_cast<std::uint64_t>(readers);
  }
};

}  // namespace funnel
