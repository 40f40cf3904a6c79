// A JPEG's compressed data, as a plain run of bits.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "image/formats/byte_reader.hpp"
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
  // False unless the scan ends with the image's end marker, and its restart markers are in order.
  bool assign(Bytes scan);

  // The data from one restart marker to the next. A unit's worth of bytes can be read past each.
  [[nodiscard]] const std::vector<Bytes>& intervals() const { return intervals_; }

 private:
  Scratch<> bytes_;
  std::vector<Bytes> intervals_;
};

}  // namespace funnel::image
