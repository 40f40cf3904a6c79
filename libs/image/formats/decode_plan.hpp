// The size at which a file is decoded, and the parameter that governs it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "funnel/cpp/context.hpp"
#include "funnel/cpp/declaration.hpp"
#include "image/formats/image_header.hpp"

namespace funnel::image {

struct DecodePlan {
  Format format;
  int reduction;  // 1, 2, 4 or 8: the stored sides are divided by it, rounding up
  int width;      // after the reduction, before the orientation applies
  int height;
  int orientation;

  [[nodiscard]] std::size_t row_bytes() const { return static_cast<std::size_t>(width) * 3; }
};

// A JPEG is reduced as far as leaves both sides at least least_side; without one, not at all.
// Throws Skip if RGB cannot stand for the file's samples.
DecodePlan plan_decoding(const ImageHeader& header, std::optional<std::uint64_t> least_side);

// The same, by a given reduction.
DecodePlan plan_reduced(const ImageHeader& header, int reduction);

class DecodePlanner {
 public:
  static Param scaled_param();

  explicit DecodePlanner(const Setup& setup);

  [[nodiscard]] bool is_scaled() const { return scaled_; }

  // Throws Skip as inspect_image and plan_decoding do.
  [[nodiscard]] DecodePlan plan(Bytes file) const;

 private:
  bool scaled_;
  std::uint64_t image_size_;
};

}  // namespace funnel::image
