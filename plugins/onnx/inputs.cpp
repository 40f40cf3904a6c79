#include "inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "model/numbers.hpp"

namespace funnel::onnx {

namespace {

struct Type {
  int number;
  std::uint32_t dtype;
  const char* name;
  std::size_t bytes;
};

constexpr std::array<Type, 11> kTypes{{{1, FUNNEL_DTYPE_FLOAT32, "float32", 4},
                                       {2, FUNNEL_DTYPE_UINT8, "uint8", 1},
                                       {3, FUNNEL_DTYPE_INT8, "int8", 1},
                                       {4, FUNNEL_DTYPE_UINT16, "uint16", 2},
                                       {5, FUNNEL_DTYPE_INT16, "int16", 2},
                                       {6, FUNNEL_DTYPE_INT32, "int32", 4},
                                       {7, FUNNEL_DTYPE_INT64, "int64", 8},
                                       {9, FUNNEL_DTYPE_UNKNOWN, "bool", 1},
                                       {10, FUNNEL_DTYPE_FLOAT16, "float16", 2},
                                       {11, FUNNEL_DTYPE_FLOAT64, "float64", 8},
                                       {16, FUNNEL_DTYPE_BFLOAT16, "bfloat16", 2}}};

const Type& type_of(const InputSpec& input) {
  const auto* const found = std::ranges::find(kTypes, input.type, &Type::number);
  if (found == kTypes.end()) {
    throw BadInput(fmt::format("the model's input \"{}\" has ONNX's type {}, which Funnel lacks",
                               input.name, input.type));
  }
  return *found;
}

std::string remedy_for(const InputSpec& input, const InputSpec& given) {
  const std::vector<std::int64_t>& shape = input.shape;
  if (shape.size() == 4 && given.shape.size() == 4 && input.type == given.type) {
    if (shape[3] == 3 && given.shape[1] == 3) {
      return "Give --set normalize.layout=hwc.";
    }
    if (shape[1] == given.shape[1] && shape[2] == shape[3]) {
      return fmt::format("Give --image-size {}.", shape[2]);
    }
  }
  return "To run it on made-up data, give the model \"use_input\": false.";
}

}  // namespace

void require_batch_size(const InputSpec& input, std::int64_t batch_size) {
  if (!input.shape.empty() && input.shape[0] >= 0 && input.shape[0] != batch_size) {
    throw BadInput(fmt::format(
        "the model takes a fixed batch of {0}, not {1}. Give --batch-size {0}, or export it with a "
        "dynamic first axis.",
        input.shape[0], batch_size));
  }
}

std::string format_text(const InputSpec& input) {
  std::vector<std::string> sides;
  sides.reserve(input.shape.size());
  for (const std::int64_t side : input.shape) {
    sides.push_back(side < 0 ? "?" : std::to_string(side));
  }
  return fmt::format("{} [{}]", type_of(input).name, join(sides, ", "));
}

InputSpec fitted(const InputSpec& input, const funnel_buffer& batch) {
  InputSpec given{input.name,
                  std::ranges::find(kTypes, batch.dtype, &Type::dtype)->number,
                  {batch.shape, batch.shape + batch.rank}};
  require_batch_size(input, batch.shape[0]);
  // A model may leave even its rank open.
  const bool fits = input.shape.empty() ||
                    std::ranges::equal(input.shape, given.shape, [](auto wanted, auto side) {
                      return wanted < 0 || side < 0 || wanted == side;
                    });
  if (!fits || input.type != given.type) {
    throw BadInput(fmt::format("the model's input \"{}\" is {}, but the batch is {}. {}",
                               input.name, format_text(input), format_text(given),
                               remedy_for(input, given)));
  }
  return given;
}

InputSpec filled(InputSpec input, std::int64_t batch_size, std::int64_t side) {
  for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
    if (input.shape[axis] < 0) {
      input.shape[axis] = axis == 0 ? batch_size : side;
    }
  }
  return input;
}

std::vector<std::byte> made_up_data(const InputSpec& input) {
  constexpr double kMostElements = 1e9;
  const Type& type = type_of(input);
  double elements = 1;
  for (const std::int64_t side : input.shape) {
    elements *= static_cast<double>(side);
  }
  if (elements > kMostElements) {
    throw BadInput(format_text(input) + " is over a billion numbers, too many to make up");
  }
  const auto count = static_cast<std::size_t>(elements);
  if (model::is_model_dtype(type.dtype)) {
    return model::encoded(model::random_values(count, 1, 1), type.dtype);
  }
  std::vector<std::byte> data(count * type.bytes);
  for (std::size_t index = 0; type.dtype != FUNNEL_DTYPE_FLOAT64 && index < count; ++index) {
    data[index * type.bytes] = std::byte{1};
  }
  return data;
}

}  // namespace funnel::onnx
