#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace funnel::image {

using Bytes = std::span<const std::uint8_t>;

// Thrown on reading past the end of a file.
struct PastEnd {};

// Checked access to the fields of a file that may be damaged.
class ByteReader {
 public:
  enum class Order { kLittleEndian, kBigEndian };

  ByteReader(Bytes bytes, Order order) : bytes_(bytes), order_(order) {}

  void require(std::uint64_t offset, std::uint64_t count) const {
    if (offset > bytes_.size() || count > bytes_.size() - offset) {
      throw PastEnd{};
    }
  }

  [[nodiscard]] Bytes slice(std::uint64_t offset, std::uint64_t count) const {
    require(offset, count);
    return bytes_.subspan(offset, count);
  }

  // An unsigned number of up to 8 bytes.
  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::size_t width) const {
    const Bytes field = slice(offset, width);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < width; ++i) {
      value = (value << 8U) | field[order_ == Order::kBigEndian ? i : width - 1 - i];
    }
    return value;
  }

 private:
  Bytes bytes_;
  Order order_;
};

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace funnel::image
