// Huffman decoding of one block, which is where most of a JPEG's time goes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "image/reduced_jpeg/block_group.hpp"
#include "image/reduced_jpeg/huffman_table.hpp"
#include "image/reduced_jpeg/scan_bits.hpp"

namespace funnel::image {

// Each look-up comes before the refill, so that neither waits for the other. A symbol has at most
// 31 bits, which leaves enough of a full window for the next look-up.
class BlockReader {
 public:
  explicit BlockReader(const std::uint8_t* start) : bits_(start) {}

  // The block's first coefficient, less that of the block before.
  int read_dc_change(const HuffmanTable& table) { return take_value(next_symbol(table)); }

  // Writes the other coefficients, into a lane of zeros.
  void read_ac(const HuffmanTable& table, std::int16_t* lane) {
    for (std::size_t place = 0; place < kLastPlace;) {
      place = read_pairs(table, place, lane);
    }
  }

  void skip_ac(const HuffmanTable& table) {
    for (std::size_t place = 0; place < kLastPlace;) {
      place = pass_over(table, place);
    }
  }

  // A symbol's bits must be taken before the next symbol is asked for.
  HuffmanSymbol next_symbol(const HuffmanTable& table) {
    HuffmanSymbol symbol = table.short_symbol(bits_.window());
    bits_.refill();
    if (symbol.bits == 0) [[unlikely]] {
      symbol = table.long_symbol(bits_.window());
      flawed_ |= symbol.bits == 0;
    }
    return symbol;
  }

  template <typename Symbol>
  int take_unsigned(const Symbol& symbol) {
    const int value = static_cast<int>(std::rotl(bits_.window(), symbol.bits)) & symbol.value_mask;
    bits_.drop(symbol.bits);
    return value;
  }

  template <typename Symbol>
  int take_value(const Symbol& symbol) {
    return signed_value(take_unsigned(symbol), symbol.value_mask);
  }

  // Up to 63 bits that have no code, at the bottom.
  std::uint64_t take_bits(unsigned count) {
    std::uint64_t taken = 0;
    if (count > kLongestSymbol) [[unlikely]] {
      taken = take_few(32) << (count - 32);
      count -= 32;
    }
    return taken | take_few(count);
  }

  void note_flaw(bool flawed) { flawed_ |= flawed; }
  [[nodiscard]] bool met_flaw() const { return flawed_; }
  [[nodiscard]] const std::uint8_t* position() const { return bits_.position(); }

 private:
  static constexpr std::size_t kLastPlace = 63;
  static constexpr unsigned kLongestSymbol = 31;

  std::uint64_t take_few(unsigned count) {
    bits_.refill();
    const std::uint64_t taken = bits_.window() >> 1U >> (63 - count);
    bits_.drop(count);
    return taken;
  }

  // These two take several symbols at once for as long as they surely belong to this block.
  std::size_t read_pairs(const HuffmanTable& table, std::size_t place, std::int16_t* lane) {
    while (true) {
      const HuffmanPair& pair = table.pair(bits_.window());
      bits_.refill();
      lane[(place + pair.first_advance) * BlockGroup::kLanes] = pair.first_value;
      const std::size_t reached = place + pair.advance;
      if (reached > kLastPlace) {
        if (reached - HuffmanSkip::kEndsBlock < kLastPlace) [[likely]] {
          bits_.drop(pair.bits);
          return kLastPlace;
        }
        return place == kLastPlace ? place : read_one(table, place, lane);
      }
      lane[reached * BlockGroup::kLanes] = static_cast<std::int16_t>(take_value(pair));
      place = reached;
    }
  }

  std::size_t read_one(const HuffmanTable& table, std::size_t place, std::int16_t* lane) {
    const HuffmanSymbol symbol = next_symbol(table);
    const int value = take_value(symbol);
    place += symbol.advance;
    if (symbol.advance != HuffmanSymbol::kEndOfBlock) {
      lane[place * BlockGroup::kLanes] = static_cast<std::int16_t>(value);
      flawed_ |= place > kLastPlace;
    }
    return place;
  }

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
        const HuffmanSymbol symbol = next_symbol(table);
        bits_.drop(symbol.bits);
        return place + symbol.advance;
      }
      bits_.drop(skip.bits);
      place = reached;
    }
  }

  BitReader bits_;
  bool flawed_ = false;
};

// Calls take(reader, restarted, unit) for each of so many units. False if the file has a flaw.
template <typename Take>
bool take_units(ScanBits& scan, BlockReader& kept, std::size_t count, const Take& take) {
  BlockReader reader = kept;  // a local copy can live in registers
  for (std::size_t unit = 0; unit < count; ++unit) {
    const auto restart = scan.begin_unit(reader.position());
    if (restart) {
      if (*restart == nullptr) {
        return false;
      }
      reader = BlockReader(*restart);
    }
    take(reader, restart.has_value(), unit);
    if (reader.met_flaw() || scan.is_overrun(reader.position())) {
      return false;
    }
  }
  kept = reader;
  return true;
}

}  // namespace funnel::image
