#include "core/spec/format.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"
#include "funnel/cpp/buffer.hpp"

namespace funnel {

namespace {

struct Dtype {
  const char* name;
  std::int64_t bytes;
};

// Indexed by FUNNEL_DTYPE_*.
constexpr std::array<Dtype, 11> kDtypes{{{"", 0},
                                         {"uint8", 1},
                                         {"int8", 1},
                                         {"uint16", 2},
                                         {"int16", 2},
                                         {"int32", 4},
                                         {"int64", 8},
                                         {"float16", 2},
                                         {"bfloat16", 2},
                                         {"float32", 4},
                                         {"float64", 8}}};

const Dtype& dtype_of(const funnel_buffer& buffer) {
  return kDtypes[buffer.dtype < kDtypes.size() ? buffer.dtype : 0];
}

}  // namespace

funnel_buffer no_data() {
  funnel_buffer buffer{};
  buffer.struct_size = sizeof buffer;
  return buffer;
}

funnel_buffer format_of_kind(std::uint32_t kind) {
  switch (kind) {
    case FUNNEL_KIND_BYTES:
      return bytes_format(kVaries);
    case FUNNEL_KIND_IMAGE:
      return image_format(kVaries, kVaries);
    case FUNNEL_KIND_TENSOR:
      return tensor_format(FUNNEL_DTYPE_UNKNOWN, {});
    default:
      return no_data();
  }
}

bool pack(funnel_buffer& buffer) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 48;
  std::int64_t stride = dtype_of(buffer).bytes;
  if (stride == 0 || buffer.rank == 0 || buffer.rank > FUNNEL_MAX_RANK) {
    return false;
  }
  for (std::uint32_t axis = buffer.rank; axis-- > 0;) {
    buffer.strides[axis] = stride;
    if (buffer.shape[axis] < 0 || __builtin_mul_overflow(stride, buffer.shape[axis], &stride) ||
        stride > kLargest) {
      return false;
    }
  }
  buffer.bytes = static_cast<std::uint64_t>(stride);
  return true;
}

bool is_fixed(funnel_buffer format) { return pack(format); }

bool matches(const funnel_buffer& description, const funnel_buffer& actual) {
  if (description.kind != actual.kind ||
      (description.dtype != FUNNEL_DTYPE_UNKNOWN && description.dtype != actual.dtype)) {
    return false;
  }
  return description.rank == 0 ||
         std::equal(description.shape, description.shape + description.rank, actual.shape,
                    actual.shape + actual.rank,
                    [](std::int64_t said, std::int64_t is) { return said < 0 || said == is; });
}

funnel_buffer format_of(const funnel_buffer& buffer) {
  funnel_buffer format = no_data();
  format.kind = buffer.kind;
  format.dtype = buffer.dtype;
  format.layout = buffer.layout;
  format.rank = std::min<std::uint32_t>(buffer.rank, FUNNEL_MAX_RANK);
  std::copy_n(buffer.shape, format.rank, format.shape);
  return format;
}

funnel_buffer batch_of(funnel_buffer sample, std::int64_t count) {
  if (sample.rank == 0 || sample.rank == FUNNEL_MAX_RANK) {
    sample.rank = 0;
    return sample;
  }
  std::copy_backward(sample.shape, sample.shape + sample.rank, sample.shape + sample.rank + 1);
  sample.shape[0] = count;
  ++sample.rank;
  sample.flags |= FUNNEL_BUFFER_BATCH;
  pack(sample);
  return sample;
}

funnel_buffer sample_of(funnel_buffer batch) {
  if (batch.rank > 0) {
    std::copy(batch.shape + 1, batch.shape + batch.rank, batch.shape);
    batch.shape[--batch.rank] = 0;
  }
  batch.flags &= ~std::uint32_t{FUNNEL_BUFFER_BATCH};
  pack(batch);
  return batch;
}

std::string kinds_text(std::uint32_t kinds) {
  std::vector<std::string> names;
  for (const auto& [kind, name] :
       {std::pair{FUNNEL_KIND_BYTES, "encoded bytes"}, std::pair{FUNNEL_KIND_IMAGE, "an image"},
        std::pair{FUNNEL_KIND_TENSOR, "a tensor"}}) {
    if ((kinds & kind) != 0) {
      names.emplace_back(name);
    }
  }
  return names.empty() ? "nothing" : listed(names, "or");
}

std::string format_text(const funnel_buffer& format) {
  std::vector<std::string> sizes;
  for (const std::int64_t size : Input(format).shape()) {
    sizes.push_back(size < 0 ? "?" : std::to_string(size));
  }
  const std::string kind = kinds_text(format.kind);
  return sizes.empty() ? kind : kind + " (" + dtype_of(format).name + " " + join(sizes, "×") + ")";
}

std::string memory_text(std::uint32_t memory) {
  constexpr std::array kNames{"host", "pinned", "device", "any"};
  return kNames.at(memory);
}

std::string resource_text(std::uint32_t resource) {
  constexpr std::array kNames{"cpu", "disk", "pcie", "gpu", "network"};
  return kNames.at(resource);
}

}  // namespace funnel
