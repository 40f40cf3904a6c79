#include "planning/plan/generated_input.hpp"

#include "funnel/cpp/buffer.hpp"

namespace funnel {

namespace {

funnel_buffer usual_input(std::uint32_t kinds, bool read, std::int64_t image_size) {
  if (!read && (kinds & FUNNEL_KIND_TENSOR) != 0) {
    // Gathering images that nobody looks at would add a cost that the user did not ask for.
    return tensor_format(FUNNEL_DTYPE_FLOAT32, {1});
  }
  if ((kinds & FUNNEL_KIND_IMAGE) != 0) {
    return image_format(image_size, image_size);
  }
  return (kinds & FUNNEL_KIND_TENSOR) != 0
             ? tensor_format(FUNNEL_DTYPE_FLOAT32, {3, image_size, image_size}, FUNNEL_LAYOUT_CHW)
             : bytes_format(kVaries);
}

}  // namespace

Receivers receivers_of(std::span<const ResolvedEntry> entries) {
  Receivers receivers;
  for (bool passed_on = true; passed_on && receivers.count < entries.size(); ++receivers.count) {
    const funnel_traits& traits = entries[receivers.count].descriptor->traits;
    const std::uint32_t common = receivers.kinds & traits.takes_kinds;
    receivers.kinds = common == 0 ? receivers.kinds : common;
    receivers.read = receivers.read || (traits.flags & FUNNEL_TRAIT_IGNORES_DATA) == 0;
    passed_on = (traits.flags & FUNNEL_TRAIT_KEEPS_FORMAT) != 0;
  }
  return receivers;
}

funnel_buffer generated_input(std::span<const ResolvedEntry> entries,
                              const Environment& environment, Inspector& inspector) {
  const auto [receivers, kinds, read] = receivers_of(entries);
  funnel_buffer input = usual_input(kinds, read, environment.image_size);
  for (const ResolvedEntry& entry : entries.first(receivers)) {
    if (entry.descriptor->describes_input) {
      StageSpec asked = entry.spec;
      asked.input = input;
      const funnel_buffer wanted =
          entry.asking([&] { return inspector.describe_input(asked, environment); }).input;
      input = (wanted.kind & kinds) != 0 ? wanted : input;
    }
  }
  return input;
}

}  // namespace funnel
