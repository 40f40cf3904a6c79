#include "image/codecs/unused_jpeg_bytes.hpp"

#include <algorithm>
#include <string_view>

namespace funnel::image {
namespace {

// Damage mostly leaves a whole unit's data, which is more than this.
constexpr std::size_t kStrayBytes = 8;
// libjpeg counts the bytes that it has read ahead only at a restart marker.
constexpr std::size_t kReadAheadBytes = 8;

std::size_t run_at_end(std::string_view data, std::string_view values) {
  const std::size_t last_other = data.find_last_not_of(values);
  return last_other == std::string_view::npos ? data.size() : data.size() - 1 - last_other;
}

// Padding is made of 00 and FF, or is a long run of one other value.
std::size_t padding_at_end(std::string_view data) {
  const std::size_t repeats = data.empty() ? 0 : run_at_end(data, data.substr(data.size() - 1));
  return std::max(run_at_end(data, {"\0\xFF", 2}), repeats > kStrayBytes ? repeats : 0);
}

std::size_t find_restart_marker(std::string_view data) {
  std::size_t place = data.find('\xFF');
  while (place != std::string_view::npos && place + 1 < data.size()) {
    if ((static_cast<std::uint8_t>(data[place + 1]) & 0xF8U) == 0xD0) {
      return place;
    }
    place = data.find('\xFF', place + 1);
  }
  return std::string_view::npos;
}

}  // namespace

void UnusedJpegBytes::add(std::size_t count, const std::uint8_t* marker) {
  std::string_view data = as_text(unchecked_.first(marker - unchecked_.data()));
  unchecked_ = unchecked_.subspan(data.size());
  // The count includes what was unused before each restart marker since the last report.
  std::size_t padding = 0;
  bool restarts = false;
  for (std::size_t end = find_restart_marker(data); end != std::string_view::npos;
       end = find_restart_marker(data)) {
    padding += padding_at_end(data.substr(0, end));
    data.remove_prefix(end + 2);
    restarts = true;
  }
  padding += padding_at_end(data);
  unexplained_ += count - std::min(count, padding);
  allowed_ += kStrayBytes + (restarts ? kReadAheadBytes : 0);
}

}  // namespace funnel::image
