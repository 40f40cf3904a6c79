#include "model/device.hpp"

#include <algorithm>

#include "model/numbers.hpp"

namespace funnel::model {

void Stream::write(void* to, std::span<const float> values, std::uint32_t dtype) {
  const std::vector<std::byte> bytes = encoded(values, dtype);
  complete([&] { copy(to, bytes.data(), bytes.size(), Direction::to_device); });
}

std::vector<float> Stream::read(const void* from, std::size_t count, std::uint32_t dtype) {
  std::vector<std::byte> bytes(count * bytes_of(dtype));
  complete([&] { copy(bytes.data(), from, bytes.size(), Direction::to_host); });
  return decoded(bytes, dtype);
}

Memory Stream::allocate_random(std::size_t count, std::uint32_t dtype, std::uint64_t seed) {
  // A prime, so that the pattern does not line up with any tensor's rows.
  constexpr std::size_t kPattern = 262'139;
  const std::size_t bytes = count * bytes_of(dtype);
  Memory memory = allocate(bytes);
  write(memory.get(), random_values(std::min(count, kPattern), 1, seed), dtype);
  complete([&] {
    for (std::size_t done = kPattern * bytes_of(dtype); done < bytes; done *= 2) {
      copy(memory.get() + done, memory.get(), std::min(done, bytes - done),
           Direction::within_device);
    }
  });
  return memory;
}

std::string version_text(std::initializer_list<int> numbers) {
  std::string text;
  for (const int number : numbers) {
    text += (text.empty() ? "" : ".") + std::to_string(number);
  }
  return text;
}

void report_device(const Context& context, const DeviceInfo& device) {
  context.fact(FUNNEL_FACT_DEVICE, device.name);
  if (!device.bus_id.empty()) {
    context.fact(FUNNEL_FACT_PCI_BUS_ID, device.bus_id);
    context.fact("compute_capability",
                 version_text({device.capability / 10, device.capability % 10}));
    context.fact("driver", device.driver);
  }
}

}  // namespace funnel::model
