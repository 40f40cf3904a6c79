#include "image/reduced_jpeg/scan_bits.hpp"

#include <algorithm>

namespace funnel::image {
namespace {

// Ten blocks of 64 symbols of 31 bits, and what the reader loads ahead.
constexpr std::size_t kLongestUnitBytes = 2560;
constexpr std::uint8_t kFirstRestartMarker = 0xD0;
constexpr std::uint8_t kImageEndMarker = 0xD9;

}  // namespace

bool ScanBits::assign(Bytes scan) {
  intervals_.clear();
  std::uint8_t* start = bytes_.take(scan.size() + kLongestUnitBytes).data();
  std::uint8_t* end = start;
  while (true) {
    const std::size_t plain = as_text(scan).find('\xFF');
    if (plain == std::string_view::npos || plain + 1 == scan.size()) {
      return false;
    }
    end = std::copy_n(scan.data(), plain, end);
    const std::uint8_t marker = scan[plain + 1];
    scan = scan.subspan(plain + 2);
    if (marker == 0) {
      *end++ = 0xFF;
      continue;
    }
    const std::size_t due_restart = kFirstRestartMarker + intervals_.size() % 8;
    intervals_.emplace_back(start, end);
    start = end;
    if (marker != due_restart) {
      return marker == kImageEndMarker;
    }
  }
}

}  // namespace funnel::image
