#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dataset/listing.hpp"
#include "funnel/cpp/context.hpp"
#include "profile.hpp"

namespace funnel::disk {

struct Description {
  std::uint64_t total_bytes = 0;  // each file once, as in the page cache
  std::uint64_t median_bytes = 0;
  std::uint32_t median_width = 0;  // zero if no sampled file has a known header
  std::uint32_t median_height = 0;
  std::string fingerprint;
  std::string largest_items;  // for FUNNEL_FACT_LARGEST_ITEMS
  std::optional<Profiler> profiler;
};

// Reads a sample of the files.
Description describe(const Listing& listing, const Context& context);

}  // namespace funnel::disk
