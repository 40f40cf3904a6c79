// A JPEG's Huffman code, as tables that are indexed by the next bits of the scan.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "image/formats/byte_reader.hpp"

namespace funnel::image {

// A code, and the bits of a coefficient's value that follow it.
struct HuffmanSymbol {
  static constexpr std::uint8_t kEndOfBlock = 64;

  std::uint8_t bits = 0;               // of both; 0 if there is no such code
  std::uint8_t advance = kEndOfBlock;  // in zigzag places, from the coefficient before
  std::uint16_t value_mask = 0;
};

// Several symbols in a row, for passing over the blocks outside a crop.
struct HuffmanSkip {
  static constexpr std::uint8_t kEndsBlock = 128;  // added to advance
  static constexpr std::uint8_t kTooLong = 64;     // the advance if not even one code is known

  std::uint8_t bits = 0;
  std::uint8_t advance = 0;
};

// One symbol, and the one before it if the window holds that with its value. Each look-up must wait
// for the last, so taking two at once nearly halves the time.
struct alignas(8) HuffmanPair {
  std::uint8_t bits = 0;
  std::uint8_t advance = HuffmanSkip::kTooLong;  // of both, as in HuffmanSkip
  std::uint8_t first_advance = 1;
  std::int16_t first_value = 0;
  std::uint16_t value_mask = 0;
};

// A value whose top bit is clear stands for a negative number.
inline int signed_value(int bits, int mask) { return bits - (mask & ((2 * bits - mask) >> 31)); }

// A window has the next bits of the scan at its top.
class HuffmanTable {
 public:
  // In a progressive scan, the value after an end of block says how many more blocks end too.
  enum class Kind { kDc, kAc, kProgressiveAc };

  // The codes are from JpegHeaders. Costs little if they are the same as before.
  void assign(Bytes codes, Kind kind);

  // Knows only the short codes, which nearly all are.
  [[nodiscard]] const HuffmanSymbol& short_symbol(std::uint64_t window) const {
    return short_symbols_[window >> (64 - kSymbolBits)];
  }
  [[nodiscard]] const HuffmanSymbol& long_symbol(std::uint64_t window) const {
    return long_symbols_[std::min<std::size_t>((window >> (64 - kLongestCode)) - first_long_,
                                               long_count_)];
  }
  // These two are only for kAc.
  [[nodiscard]] const HuffmanPair& pair(std::uint64_t window) const {
    return pairs_[window >> (64 - kSymbolBits)];
  }
  [[nodiscard]] const HuffmanSkip& skip(std::uint64_t window) const {
    return skips_[window >> (64 - kSkipBits)];
  }

 private:
  static constexpr int kLongestCode = 16;
  static constexpr int kSymbolBits = 11;
  static constexpr int kSkipBits = 12;

  // The codes of one length are consecutive numbers.
  struct Length {
    std::uint32_t end = 0;
    int to_index = 0;  // added to a code, gives its place in symbols_
  };

  void fill_symbols(Bytes codes, Kind kind);
  void fill_pairs();
  void fill_skips(int known_bits, std::uint32_t prefix, HuffmanSkip so_far);

  std::array<HuffmanSymbol, 1U << kSymbolBits> short_symbols_;
  std::array<HuffmanPair, 1U << kSymbolBits> pairs_;
  std::array<HuffmanSkip, 1U << kSkipBits> skips_;
  std::array<Length, kLongestCode + 1> lengths_;
  std::array<HuffmanSymbol, 256> symbols_;
  // By 16 bits, from the first long code on. The entry after the last code is for no code.
  std::array<HuffmanSymbol, (256U << (kLongestCode - kSymbolBits - 1)) + 1> long_symbols_;
  std::size_t first_long_ = 0;
  std::size_t long_count_ = 0;
  std::vector<std::uint8_t> codes_;
  Kind kind_ = Kind::kDc;
};

}  // namespace funnel::image
