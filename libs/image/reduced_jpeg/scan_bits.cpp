#include "image/reduced_jpeg/scan_bits.hpp"

#include <algorithm>
#include <limits>
#include <memory>

namespace funnel::image {
namespace {

// Ten blocks of 64 symbols of 31 bits, and what the reader loads ahead.
constexpr std::size_t kLongestUnitBytes = 2560;
constexpr std::uint8_t kFirstRestartMarker = 0xD0;
constexpr std::uint8_t kImageEndMarker = 0xD9;

bool is_padding(Bytes bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0 || byte == 0xFF; });
}

}  // namespace

bool ScanBits::assign(const JpegScan& scan) {
  intervals_.clear();
  Bytes data = scan.data;
  std::uint8_t* start = bytes_.take(data.size() + kLongestUnitBytes).data();
  std::uint8_t* end = start;
  while (true) {
    const std::size_t plain = as_text(data).find('\xFF');
    if (plain == std::string_view::npos || plain + 1 == data.size()) {
      return false;
    }
    end = std::copy_n(data.data(), plain, end);
    const std::uint8_t marker = data[plain + 1];
    rest_ = data.subspan(plain);
    data = rest_.subspan(2);
    if (marker == 0) {
      *end++ = 0xFF;
      continue;
    }
    const std::size_t due_restart = kFirstRestartMarker + intervals_.size() % 8;
    intervals_.emplace_back(start, end);
    start = end;
    if (marker != due_restart) {
      break;
    }
  }
  units_left_ = units_per_interval_ =
      scan.restart_interval > 0 ? scan.restart_interval : std::numeric_limits<std::size_t>::max();
  intervals_begun_ = 1;
  end_ = std::to_address(intervals_[0].end());
  return true;
}

bool ScanBits::ends_image() const { return rest_[1] == kImageEndMarker; }

const std::uint8_t* ScanBits::begin_interval(const std::uint8_t* position) {
  if (intervals_begun_ == intervals_.size() || !is_padding({position, end_})) {
    return nullptr;
  }
  const Bytes interval = intervals_[intervals_begun_++];
  units_left_ = units_per_interval_ - 1;
  end_ = std::to_address(interval.end());
  return interval.data();
}

bool ScanBits::is_used_up(const std::uint8_t* position) const {
  return is_padding({position, end_}) &&
         std::ranges::all_of(std::span(intervals_).subspan(intervals_begun_), is_padding);
}

}  // namespace funnel::image
