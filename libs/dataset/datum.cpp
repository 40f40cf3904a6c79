#include "dataset/datum.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "dataset/file.hpp"
#include "funnel/cpp/context.hpp"
#include "image/formats/image_header.hpp"

namespace funnel::disk {

namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr std::uint32_t kBmpHeaderBytes = 54;
// So that the BMP's size fits its header.
constexpr std::uint64_t kMostRawPixels = 256'000'000;

// The numbers in caffe.proto.
enum DatumField : std::uint8_t {
  kChannels = 1,
  kHeight,
  kWidth,
  kData,
  kLabel,
  kFloatData,
  kEncoded,
  kFields
};

struct Message {
  std::array<std::optional<std::uint64_t>, kFields> numbers;
  Bytes data;
  bool has_floats = false;
};

std::optional<std::uint64_t> take_varint(Bytes& rest) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const std::uint8_t byte = rest.front();
    rest = rest.subspan(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) {
      return number;
    }
  }
  return std::nullopt;
}

// Nothing if it is not in the wire format of protocol buffers, or a field has another type.
std::optional<Message> read_message(Bytes rest) {
  enum Wire : std::uint8_t { kVarint = 0, kEightBytes = 1, kSized = 2, kFourBytes = 5 };
  Message message;
  while (!rest.empty()) {
    const std::uint64_t tag = take_varint(rest).value_or(0);
    const std::uint64_t field = tag >> 3U;
    const std::uint64_t wire = tag & 7U;
    std::optional<std::uint64_t> number;  // the value, or its length
    if (wire == kVarint || wire == kSized) {
      number = take_varint(rest);
    } else if (wire == kEightBytes || wire == kFourBytes) {
      number = wire == kEightBytes ? 8 : 4;
    }
    const bool has_its_type = field >= kFloatData || wire == (field == kData ? kSized : kVarint);
    if (field == 0 || !number || !has_its_type || (wire != kVarint && *number > rest.size())) {
      return std::nullopt;
    }
    if (field == kData) {
      message.data = rest.first(*number);
    } else if (field < kFields && wire == kVarint) {
      message.numbers.at(field) = number;
    }
    message.has_floats = message.has_floats || field == kFloatData;
    rest = rest.subspan(wire == kVarint ? 0 : *number);
  }
  return message;
}

std::string guess_at(Bytes value) {
  const std::string_view text(reinterpret_cast<const char*>(value.data()), value.size());
  if (text.empty()) {
    return "it is empty";
  }
  if (text.size() > 2 && text[0] == '\x80' && text[1] >= 2 && text[1] <= 5 && text.back() == '.') {
    return "it is a Python pickle";
  }
  if (text.starts_with("\x93NUMPY")) {
    return "it is a NumPy array";
  }
  std::string start = "it starts with the bytes";
  for (const std::uint8_t byte : value.first(std::min<std::size_t>(value.size(), 6))) {
    start += {' ', "0123456789abcdef"[byte >> 4U], "0123456789abcdef"[byte & 0xfU]};
  }
  return start;
}

std::uint64_t bmp_row_bytes(const Datum& datum) { return round_up(datum.width * 3ULL, 4); }

}  // namespace

Datum parse_datum(Bytes value) {
  if (image::format_of_file(value)) {
    return {.data = value};
  }
  const std::optional<Message> message = read_message(value);
  if (message && message->data.empty() && message->has_floats) {
    throw Skip("a Datum of float_data, which is no image");
  }
  if (!message || message->data.empty()) {
    throw Skip("neither a Caffe Datum nor an image: " + guess_at(value));
  }
  // Writers leave out a label of zero.
  const auto number = [&](DatumField field) { return message->numbers.at(field).value_or(0); };
  Datum datum{.data = message->data, .label = static_cast<std::int32_t>(number(kLabel))};
  // An image file may have just as many bytes as its pixels.
  if (number(kEncoded) != 0) {
    if (!image::format_of_file(datum.data)) {
      throw Skip("an encoded Datum that holds no image file: " + guess_at(datum.data));
    }
    return datum;
  }
  const std::uint64_t channels = number(kChannels);
  const std::uint64_t height = number(kHeight);
  const std::uint64_t width = number(kWidth);
  const bool is_raw = std::max({channels, height, width}) <= kMostRawPixels &&
                      height * width <= kMostRawPixels &&
                      channels * height * width == datum.data.size();
  if (is_raw && (channels == 1 || channels == 3 || channels == 4)) {
    datum.channels = static_cast<std::uint32_t>(channels);
    datum.height = static_cast<std::uint32_t>(height);
    datum.width = static_cast<std::uint32_t>(width);
  } else if (is_raw) {
    throw Skip("a Datum of " + std::to_string(channels) + " channels; an image has 1, 3 or 4");
  } else if (!image::format_of_file(datum.data)) {
    throw Skip("a Datum whose " + std::to_string(datum.data.size()) +
               " bytes are neither an image file nor " + std::to_string(channels) + " x " +
               std::to_string(height) + " x " + std::to_string(width) + " pixels of 8 bits");
  }
  return datum;
}

std::uint64_t Datum::file_bytes() const {
  return channels == 0 ? data.size() : kBmpHeaderBytes + (bmp_row_bytes(*this) * height);
}

void Datum::write_file(std::span<std::uint8_t> file) const {
  if (channels == 0) {
    std::ranges::copy(data, file.begin());
    return;
  }
  const auto put = [file](std::size_t at, std::uint64_t number) {
    for (std::size_t byte = 0; byte < 4; ++byte) {
      file[at + byte] = static_cast<std::uint8_t>(number >> (8 * byte));
    }
  };
  std::ranges::fill(file.first(kBmpHeaderBytes), 0);
  std::ranges::copy(std::string_view("BM"), file.begin());
  put(2, file.size());
  put(10, kBmpHeaderBytes);
  put(14, 40);  // the size of the rest of the header
  put(18, width);
  put(22, height);
  put(26, 1U | (24U << 16U));  // one plane, of 24 bits

  const std::size_t columns = width;
  const std::size_t plane = channels == 1 ? 0 : columns * height;
  const std::size_t row_bytes = bmp_row_bytes(*this);
  for (std::size_t y = 0; y < height; ++y) {
    const std::uint8_t* __restrict blue = &data[y * columns];
    std::uint8_t* __restrict row = &file[kBmpHeaderBytes + ((height - 1 - y) * row_bytes)];
    for (std::size_t x = 0; x < columns; ++x) {
      row[3 * x] = blue[x];
      row[(3 * x) + 1] = blue[plane + x];
      row[(3 * x) + 2] = blue[(2 * plane) + x];
    }
    std::fill(row + (3 * columns), row + row_bytes, 0);
  }
}

}  // namespace funnel::disk
