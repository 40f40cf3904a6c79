// A JPEG's Huffman code, as tables that are indexed by the next bits of the scan.
#pragma once

#include <array>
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

// Several symbols in a row, for passing over coefficients that a reduced picture has no use for.
struct HuffmanSkip {
  static constexpr std::uint8_t kEndsBlock = 128;  // added to advance
  static constexpr std::uint8_t kTooLong = 64;     // the advance if not even one code is known

  std::uint8_t bits = 0;
  std::uint8_t advance = 0;
};

// A window has the next bits of the scan at its top.
class HuffmanTable {
 public:
  enum class Kind { kDc, kAc };

  // False if the codes are impossible. Costs little if they are the same as before.
  bool assign(Bytes codes, Kind kind);

  // Knows only the short codes, which nearly all are.
  [[nodiscard]] const HuffmanSymbol& short_symbol(std::uint64_t window) const {
    return short_symbols_[window >> (64 - kSymbolBits)];
  }
  [[nodiscard]] const HuffmanSymbol& long_symbol(std::uint64_t window) const {
    int length = kSymbolBits + 1;
    while (length <= kLongestCode && window >> (64 - length) >= lengths_[length].end) {
      ++length;
    }
    return length > kLongestCode
               ? symbols_.back()
               : symbols_[lengths_[length].to_index + static_cast<int>(window >> (64 - length))];
  }
  [[nodiscard]] const HuffmanSkip& skip(std::uint64_t window) const {
    return skips_[window >> (64 - kSkipBits)];
  }

 private:
  static constexpr int kLongestCode = 16;
  static constexpr int kSymbolBits = 10;
  static constexpr int kSkipBits = 12;

  // The codes of one length are consecutive numbers.
  struct Length {
    std::uint32_t end = 0;
    int to_index = 0;  // added to a code, gives its place in symbols_
  };

  bool fill_symbols(Bytes codes, Kind kind);
  void fill_skips(int known_bits, std::uint32_t prefix, HuffmanSkip so_far);

  std::array<HuffmanSymbol, 1U << kSymbolBits> short_symbols_;
  std::array<HuffmanSkip, 1U << kSkipBits> skips_;
  std::array<Length, kLongestCode + 1> lengths_;
  std::array<HuffmanSymbol, 257> symbols_;  // the last is for no code
  std::vector<std::uint8_t> codes_;
};

}  // namespace funnel::image
