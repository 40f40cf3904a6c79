#include "image/reduced_jpeg/huffman_table.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

namespace funnel::image {
namespace {

constexpr unsigned kSixteenZeros = 0xF0;

// The byte has the zeros before the coefficient, and the bits of its value, in four bits each.
HuffmanSymbol symbol_for(unsigned byte, int code_length, HuffmanTable::Kind kind) {
  const bool ends = kind != HuffmanTable::Kind::kDc && (byte & 15U) == 0 && byte != kSixteenZeros;
  const unsigned value_bits =
      ends && kind == HuffmanTable::Kind::kProgressiveAc ? byte >> 4U : byte & 15U;
  return {
      .bits = static_cast<std::uint8_t>(code_length + value_bits),
      .advance = static_cast<std::uint8_t>(ends ? HuffmanSymbol::kEndOfBlock : (byte >> 4U) + 1),
      .value_mask = static_cast<std::uint16_t>((1U << value_bits) - 1)};
}

}  // namespace

void HuffmanTable::assign(Bytes codes, Kind kind) {
  if (kind == kind_ && std::ranges::equal(codes, codes_)) {
    return;
  }
  codes_.clear();
  fill_symbols(codes, kind);
  if (kind == Kind::kAc) {
    fill_pairs();
    skips_.fill({.advance = HuffmanSkip::kTooLong});
    fill_skips(0, 0, {});
  }
  kind_ = kind;
  codes_.assign(codes.begin(), codes.end());
}

void HuffmanTable::fill_symbols(Bytes codes, Kind kind) {
  short_symbols_.fill({});
  std::uint32_t code = 0;
  int index = 0;
  long_count_ = 0;
  for (int length = 1; length <= kLongestCode; ++length, code *= 2) {
    lengths_[length] = {code + codes[length - 1], index - static_cast<int>(code)};
    for (; code < lengths_[length].end; ++code, ++index) {
      symbols_[index] = symbol_for(codes[kLongestCode + index], length, kind);
      if (const int spare = kSymbolBits - length; spare >= 0) {
        std::fill_n(&short_symbols_[code << spare], 1U << spare, symbols_[index]);
      } else {
        const std::size_t windows = std::size_t{1} << (kLongestCode - length);
        std::fill_n(&long_symbols_[long_count_], windows, symbols_[index]);
        long_count_ += windows;
      }
    }
  }
  first_long_ = lengths_[kSymbolBits].end << (kLongestCode - kSymbolBits);
  long_symbols_[long_count_] = {};
}

void HuffmanTable::fill_pairs() {
  const auto advance_of = [](const HuffmanSymbol& symbol) {
    return symbol.advance == HuffmanSymbol::kEndOfBlock ? HuffmanSkip::kEndsBlock : symbol.advance;
  };
  for (std::size_t window = 0; window < pairs_.size(); ++window) {
    const HuffmanSymbol first = short_symbols_[window];
    const int spare = kSymbolBits - first.bits;
    const bool may_pair = spare > 0 && first.advance != HuffmanSymbol::kEndOfBlock;
    const HuffmanSymbol second =
        may_pair ? short_symbols_[(window << first.bits) % pairs_.size()] : HuffmanSymbol{};
    if (first.bits == 0) {
      pairs_[window] = {};
    } else if (second.bits == 0 || second.bits - std::countr_one(second.value_mask) > spare) {
      pairs_[window] = {.bits = first.bits,
                        .advance = static_cast<std::uint8_t>(advance_of(first)),
                        .value_mask = first.value_mask};
    } else {
      const int value = static_cast<int>(window >> spare) & first.value_mask;
      pairs_[window] = {
          static_cast<std::uint8_t>(first.bits + second.bits),
          static_cast<std::uint8_t>(first.advance + advance_of(second)), first.advance,
          static_cast<std::int16_t>(signed_value(value, first.value_mask)), second.value_mask};
    }
  }
}

// Extends so_far by each code that fits in the window after the prefix. The last symbol's value may
// lie beyond the window, since only its length matters.
void HuffmanTable::fill_skips(int known_bits, std::uint32_t prefix, HuffmanSkip so_far) {
  for (int length = 1; known_bits + length <= kSkipBits; ++length) {
    for (std::uint32_t code = 2 * lengths_[length - 1].end; code < lengths_[length].end; ++code) {
      const HuffmanSymbol& symbol = symbols_[lengths_[length].to_index + static_cast<int>(code)];
      const bool ends = symbol.advance == HuffmanSymbol::kEndOfBlock;
      const int advance = so_far.advance + (ends ? HuffmanSkip::kEndsBlock : symbol.advance);
      if (!ends && advance >= HuffmanSkip::kTooLong) {
        continue;
      }
      const HuffmanSkip longer{static_cast<std::uint8_t>(known_bits + symbol.bits),
                               static_cast<std::uint8_t>(advance)};
      const std::uint32_t with_code = (prefix << length) | code;
      const int spare = kSkipBits - known_bits - length;
      HuffmanSkip* const windows = &skips_[with_code << spare];
      std::fill_n(windows, 1U << spare, longer);
      if (!ends && longer.bits < kSkipBits) {
        // What follows is the same whatever the value is.
        fill_skips(longer.bits, with_code << (symbol.bits - length), longer);
        const std::size_t per_value = std::size_t{1} << (kSkipBits - longer.bits);
        for (std::size_t value = 1; value <= symbol.value_mask; ++value) {
          std::copy_n(windows, per_value, windows + value * per_value);
        }
      }
    }
  }
}

}  // namespace funnel::image
