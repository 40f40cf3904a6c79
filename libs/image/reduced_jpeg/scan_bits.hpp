// A JPEG's compressed data, as a plain run of bits.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "image/formats/byte_reader.hpp"
#include "image/reduced_jpeg/jpeg_headers.hpp"
#include "image/scratch.hpp"

namespace funnel::image {

static_assert(std::endian::native == std::endian::little);

// Checks no bounds: the caller asks for position() at least once in each unit.
class BitReader {
 public:
  explicit BitReader(const std::uint8_t* start) : next_(start) { refill(); }

  // The next bits are at the top.
  [[nodiscard]] std::uint64_t window() const { return window_; }

  // Leaves at least 56 bits in the window, without a branch.
  void refill() {
    std::uint64_t ahead = 0;
    std::memcpy(&ahead, next_, sizeof ahead);
    window_ |= __builtin_bswap64(ahead) >> count_;
    next_ += (count_ ^ 63U) / 8;
    count_ |= 56U;
  }

  void drop(unsigned bits) {
    window_ <<= bits;
    count_ -= bits;
  }

  // The first byte of which no bit has been dropped.
  [[nodiscard]] const std::uint8_t* position() const { return next_ - count_ / 8; }

 private:
  const std::uint8_t* next_;
  std::uint64_t window_ = 0;
  unsigned count_ = 0;
};

// Taking out the escapes and markers beforehand spares the decoder a test for each byte.
class ScanBits {
 public:
  // False unless a marker ends the scan, and its restart markers are in order.
  bool assign(const JpegScan& scan);

  // From that marker on.
  [[nodiscard]] Bytes rest() const { return rest_; }
  [[nodiscard]] bool ends_image() const;

  // Counts a unit. If that begins the data after a restart marker, gives the reader's new position,
  // or null for a flaw. A unit's worth of bytes can be read past the end of those data.
  std::optional<const std::uint8_t*> begin_unit(const std::uint8_t* position) {
    return units_left_-- > 0 ? std::nullopt : std::optional(begin_interval(position));
  }
  [[nodiscard]] const std::uint8_t* start() const { return intervals_[0].data(); }
  [[nodiscard]] bool is_overrun(const std::uint8_t* position) const { return position > end_; }
  // After the last unit. Data that is left over is a sign of damage.
  [[nodiscard]] bool is_used_up(const std::uint8_t* position) const;

 private:
  const std::uint8_t* begin_interval(const std::uint8_t* position);

  Scratch<> bytes_;
  std::vector<Bytes> intervals_;  // from one restart marker to the next
  Bytes rest_;
  std::size_t units_per_interval_ = 0;
  std::size_t units_left_ = 0;  // in this interval
  std::size_t intervals_begun_ = 0;
  const std::uint8_t* end_ = nullptr;  // of this interval
};

}  // namespace funnel::image
