// Damage often makes a JPEG's picture end before its compressed data does, and libjpeg then reports
// unused bytes before a marker. It says the same of the padding that cameras write.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/formats/byte_reader.hpp"

namespace funnel::image {

class UnusedJpegBytes {
 public:
  // The file from the start of its first scan's data.
  explicit UnusedJpegBytes(Bytes scans = {}) : unchecked_(scans) {}

  // One of libjpeg's reports. The marker is where it has read to.
  void add(std::size_t count, const std::uint8_t* marker);

  // Whether there were more than padding and a few stray bytes explain.
  [[nodiscard]] bool show_damage() const { return unexplained_ > allowed_; }

 private:
  Bytes unchecked_;
  std::size_t unexplained_ = 0;
  std::size_t allowed_ = 0;
};

}  // namespace funnel::image
