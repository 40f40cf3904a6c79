#include "tensor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "model/numbers.hpp"

namespace funnel::request {

namespace {

// By FUNNEL_DTYPE_*.
constexpr std::array kDatatypes{"",      "UINT8", "INT8", "UINT16", "INT16", "INT32",
                                "INT64", "FP16",  "BF16", "FP32",   "FP64"};

bool is_whole(std::uint32_t dtype) { return dtype < FUNNEL_DTYPE_FLOAT16; }
bool is_half(std::uint32_t dtype) {
  return dtype == FUNNEL_DTYPE_FLOAT16 || dtype == FUNNEL_DTYPE_BFLOAT16;
}

// Calls it with a value of the type. The two halves count as 16 bits.
template <typename Use>
auto with_type(std::uint32_t dtype, const Use& use) {
  switch (dtype) {
    case FUNNEL_DTYPE_UINT8:
      return use(std::uint8_t{});
    case FUNNEL_DTYPE_INT8:
      return use(std::int8_t{});
    case FUNNEL_DTYPE_INT16:
      return use(std::int16_t{});
    case FUNNEL_DTYPE_INT32:
      return use(std::int32_t{});
    case FUNNEL_DTYPE_INT64:
      return use(std::int64_t{});
    case FUNNEL_DTYPE_FLOAT32:
      return use(float{});
    case FUNNEL_DTYPE_FLOAT64:
      return use(double{});
    default:
      return use(std::uint16_t{});
  }
}

template <typename Value>
void append_bytes(std::span<const Value> values, std::string& body) {
  body.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

bool fits(const Shape& wanted, const Shape& shape) {
  return wanted.empty() || std::ranges::equal(wanted, shape, [](auto size, auto given) {
           return size < 0 || size == given;
         });
}

// A normalised image has 768 different values at most, so it pays to keep their texts.
class NumberWriter {
 public:
  void append(double value, std::uint32_t dtype, std::string& body) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    Known& known = known_[(bits * 0x9e3779b97f4a7c15U) >> 52U];
    if (known.text.empty() || known.bits != bits) {
      known = {bits, text_of(value, dtype)};
    }
    body += known.text;
  }

 private:
  static std::string text_of(double value, std::uint32_t dtype) {
    if (is_whole(dtype)) {
      return std::to_string(static_cast<std::int64_t>(value));
    }
    if (!std::isfinite(value)) {
      return std::isnan(value) ? "NaN" : (value > 0 ? "Infinity" : "-Infinity");
    }
    return dtype == FUNNEL_DTYPE_FLOAT64 ? fmt::to_string(value)
                                         : fmt::to_string(static_cast<float>(value));
  }

  struct Known {
    std::uint64_t bits = 0;
    std::string text;
  };
  std::vector<Known> known_{4096};
};

}  // namespace

Tensor::Tensor(const Input& batch, const ModelInput& wanted)
    : batch_(batch), shape_(batch.shape().begin(), batch.shape().end()), dtype_(batch.raw().dtype) {
  const std::string given = datatype() + (" " + shape_text(shape_));
  const auto refuse = [&](const char* remedy) {
    throw BadInput(fmt::format("the model takes {}, but the pipeline gives {}. {}", wanted.text(),
                               given, remedy));
  };
  if (!wanted.datatype.empty()) {
    dtype_ = std::ranges::find(kDatatypes, wanted.datatype) - kDatatypes.begin();
  }
  if (dtype_ == kDatatypes.size()) {
    refuse(wanted.datatype == "BYTES" ? "Send the files as they are read"
                                      : "Funnel cannot send that type");
  }
  if (is_whole(dtype_) && !is_whole(batch.raw().dtype)) {
    refuse("Leave out normalize");
  }
  if (shape_.front() == 1 && wanted.shape.size() + 1 == shape_.size() && !wanted.shape.empty()) {
    shape_.erase(shape_.begin());
  }
  if (!fits(wanted.shape, shape_) && batch.raw().layout != FUNNEL_LAYOUT_NONE &&
      shape_.size() >= 3) {
    is_transposed_ = true;
    const auto image = shape_.end() - 3;
    std::rotate(image, image + (batch.raw().layout == FUNNEL_LAYOUT_CHW ? 1 : 2), shape_.end());
  }
  if (!fits(wanted.shape, shape_)) {
    refuse("Set --batch-size and --image-size to suit it");
  }
}

const char* Tensor::datatype() const { return kDatatypes.at(dtype_); }

std::size_t Tensor::binary_bytes() const {
  return std::reduce(shape_.begin(), shape_.end(), std::int64_t{1}, std::multiplies{}) *
         with_type(dtype_, [](auto value) { return sizeof value; });
}

std::vector<double> Tensor::values() const {
  const std::uint32_t dtype = batch_.raw().dtype;
  std::vector<double> values;
  if (is_half(dtype)) {
    const std::vector<float> floats = model::decoded(std::as_bytes(batch_.bytes()), dtype);
    values.assign(floats.begin(), floats.end());
  } else {
    with_type(dtype, [&](auto type) {
      const auto given = batch_.as<decltype(type)>();
      values.assign(given.begin(), given.end());
    });
  }
  if (!is_transposed_) {
    return values;
  }
  // Each image is a matrix of channels by pixels, or the reverse.
  const auto image = batch_.shape().last(3);
  const auto size = static_cast<std::size_t>(image[0] * image[1] * image[2]);
  const std::size_t columns = batch_.raw().layout == FUNNEL_LAYOUT_CHW ? size / image[0] : image[2];
  const std::size_t rows = size / columns;
  std::vector<double> moved(values.size());
  for (std::size_t first = 0; first < values.size(); first += size) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        moved[first + (column * rows) + row] = values[first + (row * columns) + column];
      }
    }
  }
  return moved;
}

void Tensor::append_binary(std::string& body) const {
  if (dtype_ == batch_.raw().dtype && !is_transposed_) {
    append_bytes(batch_.bytes(), body);
    return;
  }
  const std::vector<double> all = values();
  if (is_half(dtype_)) {
    append_bytes<std::byte>(model::encoded(std::vector<float>(all.begin(), all.end()), dtype_),
                            body);
    return;
  }
  with_type(dtype_, [&](auto type) {
    using Type = decltype(type);
    std::vector<Type> typed(all.size());
    std::ranges::transform(all, typed.begin(), [](double value) {
      return std::is_integral_v<Type> ? static_cast<Type>(static_cast<std::int64_t>(value))
                                      : static_cast<Type>(value);
    });
    append_bytes<Type>(typed, body);
  });
}

void Tensor::append_json(std::string& body, bool is_nested) const {
  const std::vector<double> all = values();
  const Shape shape = is_nested ? shape_ : Shape{std::ssize(all)};
  Shape place(shape.size());
  NumberWriter writer;
  body.append(shape.size(), '[');
  for (const double value : all) {
    writer.append(value, dtype_, body);
    std::size_t closed = 0;
    for (; closed < shape.size(); ++closed) {
      const std::size_t axis = shape.size() - 1 - closed;
      if (++place[axis] < shape[axis]) {
        break;
      }
      place[axis] = 0;
      body += ']';
    }
    if (closed < shape.size()) {
      body += ',';
      body.append(closed, '[');
    }
  }
}

}  // namespace funnel::request
