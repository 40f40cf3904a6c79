// One block's share of a progressive scan of AC coefficients.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "image/reduced_jpeg/block_reader.hpp"

namespace funnel::image {

// A refining scan has one more bit for each coefficient that is not zero. They are kept as they
// come, and added to a whole group at once. Each word has those of 16 places, from its top down.
struct alignas(32) Corrections {
  std::array<std::array<std::uint16_t, BlockGroup::kLanes>, 4> words;
};

class BandReader {
 public:
  BandReader(const HuffmanTable& table, const JpegScan& scan)
      : table_(table),
        first_(scan.first_place),
        last_(scan.last_place),
        step_(1 << scan.shift),
        band_((~std::uint64_t{0} << first_) & (~std::uint64_t{0} >> (63 - last_))) {}

  void restart() { empty_blocks_ = 0; }

  // nonzero has a bit for each of the block's places.
  void read(BlockReader& reader, std::uint64_t& nonzero, std::int16_t* lane) {
    if (empty_blocks_ > 0) {
      --empty_blocks_;
      return;
    }
    std::uint64_t found = 0;
    int sizes = 0;
    std::size_t place = first_ - 1;
    do {
      const HuffmanSymbol symbol = reader.next_symbol(table_);
      if (symbol.advance == HuffmanSymbol::kEndOfBlock) {
        empty_blocks_ = symbol.value_mask + reader.take_unsigned(symbol);
        break;
      }
      place += symbol.advance;
      lane[place * BlockGroup::kLanes] =
          static_cast<std::int16_t>(reader.take_value(symbol) * step_);
      found |= std::uint64_t{symbol.value_mask & 1U} << (place % 64);
      sizes |= symbol.value_mask;
    } while (place < last_);
    reader.note_flaw(place > last_ || sizes * step_ > std::numeric_limits<std::int16_t>::max());
    nonzero |= found;
  }

  // Writes the coefficients that are new, and notes the corrections of the others.
  void refine(BlockReader& reader, std::uint64_t& nonzero, std::int16_t* lane,
              Corrections& corrections, std::size_t lane_index) {
    const std::uint64_t known = nonzero & band_;
    const unsigned count = std::popcount(known);
    Taken taken;
    if (empty_blocks_ > 0) {
      --empty_blocks_;
    } else {
      taken = read_new(reader, nonzero, lane);
    }
    const unsigned left = count - taken.count;
    const std::uint64_t bits = (taken.bits << left | reader.take_bits(left)) << 1U << (63 - count);
    for (unsigned word = 0; word < 4; ++word) {
      const int before = std::popcount(known & ((std::uint64_t{1} << (16 * word)) - 1));
      corrections.words[word][lane_index] = static_cast<std::uint16_t>(bits << before >> 48U);
    }
  }

  void correct(BlockGroup& group, const Corrections& corrections) const {
    const auto step = static_cast<std::int16_t>(step_);
    for (std::size_t word = first_ / 16; word <= last_ / 16; ++word) {
      std::array bits = corrections.words[word];
      const std::size_t end = std::min(16 * word + 16, last_ + 1);
      for (std::size_t place = std::max(16 * word, first_); place < end; ++place) {
        std::int16_t* const values = &group.coefficients[place * BlockGroup::kLanes];
#pragma GCC unroll 1
        for (std::size_t lane = 0; lane < BlockGroup::kLanes; ++lane) {
          // What this scan has just written is only one step from zero.
          const std::int16_t value = values[lane];
          const auto away = static_cast<std::int16_t>(
              (value > step ? step : 0) - (value < static_cast<std::int16_t>(-step) ? step : 0));
          const auto own = static_cast<std::int16_t>(bits[lane]);
          values[lane] = static_cast<std::int16_t>(value + (own < 0 ? away : 0));
          bits[lane] = static_cast<std::uint16_t>(own + (away != 0 ? own : 0));
        }
      }
    }
  }

 private:
  struct Taken {
    std::uint64_t bits = 0;
    unsigned count = 0;
  };

  // For each byte, the places of its set bits, a byte each.
  static constexpr auto kSetBits = [] {
    std::array<std::uint64_t, 256> lists{};
    for (unsigned byte = 0; byte < 256; ++byte) {
      for (unsigned bit = 8; bit-- > 0;) {
        lists[byte] = (byte >> bit & 1U) != 0 ? lists[byte] << 8U | bit : lists[byte];
      }
    }
    return lists;
  }();

  // A symbol counts only the zeros, and the corrections of the places between follow it.
  Taken read_new(BlockReader& reader, std::uint64_t& nonzero, std::int16_t* lane) {
    std::array<std::uint8_t, 72> zero_places;
    const std::uint64_t zeros = ~nonzero & band_;
    std::size_t zero_count = 0;
    for (std::uint64_t start = 0; start < 64; start += 8) {
      const auto byte = static_cast<std::uint8_t>(zeros >> start);
      const std::uint64_t places = kSetBits[byte] + start * 0x0101010101010101U;
      std::memcpy(&zero_places[zero_count], &places, sizeof places);
      zero_count += std::popcount(byte);
    }
    Taken taken;
    std::uint64_t found = 0;
    unsigned sizes = 0;
    for (std::size_t passed = 0, place = 0; place < last_;) {
      const HuffmanSymbol symbol = reader.next_symbol(table_);
      const int value = reader.take_unsigned(symbol);
      passed += symbol.advance;
      if (passed > zero_count) {
        empty_blocks_ = symbol.value_mask + value;
        reader.note_flaw(symbol.advance != HuffmanSymbol::kEndOfBlock);
        break;
      }
      place = zero_places[passed - 1];
      const auto count = static_cast<unsigned>(place - (passed + first_ - 1 + taken.count));
      taken = {taken.bits << count | reader.take_bits(count), taken.count + count};
      lane[place * BlockGroup::kLanes] =
          static_cast<std::int16_t>((2 * value - symbol.value_mask) * step_);
      found |= std::uint64_t{symbol.value_mask} << place;
      sizes |= symbol.value_mask;
    }
    reader.note_flaw(sizes > 1);
    nonzero |= sizes > 1 ? 0 : found;
    return taken;
  }

  const HuffmanTable& table_;
  std::size_t first_;
  std::size_t last_;
  int step_;
  std::uint64_t band_;
  int empty_blocks_ = 0;  // still to come, in which nothing is new
};

}  // namespace funnel::image
