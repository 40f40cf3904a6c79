// A value in a Caffe LMDB: a Datum message, encoded or raw, or a bare image file.
#pragma once

#include <cstdint>
#include <span>

namespace funnel::disk {

struct Datum {
  std::span<const std::uint8_t> data;  // an image file, or planes of blue, green and red
  std::int64_t label = -1;
  // All zero for an image file.
  std::uint32_t channels = 0;
  std::uint32_t height = 0;
  std::uint32_t width = 0;

  // As an image file, for `decode`. Raw pixels become a BMP, which holds them as they are.
  [[nodiscard]] std::uint64_t file_bytes() const;
  void write_file(std::span<std::uint8_t> file) const;
};

// The result points into value. Throws Skip, saying what the value is, if it holds no image.
Datum parse_datum(std::span<const std::uint8_t> value);

}  // namespace funnel::disk
