// Huffman decoding of one block, which is where most of a reduced JPEG's time goes. Larger look-up
// tables and fewer refills do not help: each code must be read before the next can be found.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "image/reduced_jpeg/huffman_table.hpp"
#include "image/reduced_jpeg/reduced_idct.hpp"
#include "image/reduced_jpeg/scan_bits.hpp"

namespace funnel::image {

// Each look-up comes before the refill, so that neither waits for the other. A symbol has at most
// 31 bits, which leaves enough of a full window for the next look-up.
class BlockReader {
 public:
  explicit BlockReader(const std::uint8_t* start) : bits_(start) {}

  // The block's first coefficient, less that of the block before.
  int read_dc_change(const HuffmanTable& table) { return take_value(next_symbol(table)); }

  // Writes the other coefficients that are not zero, as far as the zigzag place last_wanted, and
  // perhaps one beyond.
  void read_ac(const HuffmanTable& table, std::size_t last_wanted, std::int16_t* lane) {
    std::size_t place = 0;
    while (place < last_wanted) {
      const HuffmanSymbol& symbol = next_symbol(table);
      place += symbol.advance;
      lane[place * BlockGroup::kLanes] = static_cast<std::int16_t>(take_value(symbol));
    }
    skip_ac(table, place);
  }

  void skip_ac(const HuffmanTable& table, std::size_t place = 0) {
    while (place < kLastPlace) {
      place = pass_over(table, place);
    }
  }

  [[nodiscard]] bool met_unknown_code() const { return unknown_code_; }
  [[nodiscard]] const std::uint8_t* position() const { return bits_.position(); }

 private:
  static constexpr std::size_t kLastPlace = 63;

  const HuffmanSymbol& next_symbol(const HuffmanTable& table) {
    const HuffmanSymbol* symbol = &table.short_symbol(bits_.window());
    bits_.refill();
    if (symbol->bits == 0) [[unlikely]] {
      symbol = &table.long_symbol(bits_.window());
      unknown_code_ |= symbol->bits == 0;
    }
    return *symbol;
  }

  // A value whose top bit is clear stands for a negative number.
  int take_value(const HuffmanSymbol& symbol) {
    const int mask = symbol.value_mask;
    const int value = static_cast<int>(std::rotl(bits_.window(), symbol.bits)) & mask;
    bits_.drop(symbol.bits);
    return value - (mask & ((2 * value - mask) >> 31));
  }

  // Takes several symbols at once for as long as they surely belong to this block.
  std::size_t pass_over(const HuffmanTable& table, std::size_t place) {
    while (true) {
      const HuffmanSkip& skip = table.skip(bits_.window());
      bits_.refill();
      const std::size_t reached = place + skip.advance;
      if (reached >= kLastPlace) {
        if (reached - HuffmanSkip::kEndsBlock < kLastPlace) [[likely]] {
          bits_.drop(skip.bits);
          return kLastPlace;
        }
        const HuffmanSymbol& symbol = next_symbol(table);
        bits_.drop(symbol.bits);
        return place + symbol.advance;
      }
      bits_.drop(skip.bits);
      place = reached;
    }
  }

  BitReader bits_;
  bool unknown_code_ = false;
};

}  // namespace funnel::image
