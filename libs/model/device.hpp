// A processor and its memory: the CPU, or a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "funnel/cpp/context.hpp"

namespace funnel::model {

// It must not outlive its stream.
using Memory = std::shared_ptr<std::byte>;

enum class Direction : std::uint8_t { to_device, to_host, within_device };

// One worker's queue of work.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual Memory allocate(std::size_t bytes) = 0;
  // Runs a body that queues work, and waits for that work. Gives the seconds that a GPU spent.
  virtual double complete(const std::function<void()>& body) = 0;
  // These two queue work.
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;
  virtual void zero(void* data, std::size_t bytes) = 0;
  // For a GPU, its cudaStream_t.
  [[nodiscard]] virtual void* native() const { return nullptr; }

  // These wait.
  void write(void* to, std::span<const float> values, std::uint32_t dtype);
  std::vector<float> read(const void* from, std::size_t count, std::uint32_t dtype);
  Memory allocate_random(std::size_t count, std::uint32_t dtype, std::uint64_t seed);
};

struct DeviceInfo {
  std::string name;
  // For a GPU. 90 is compute capability 9.0.
  std::string bus_id;
  int capability = 0;
  std::string driver;
};

class Platform {
 public:
  virtual ~Platform() = default;

  // Throws Unavailable if there is no such device.
  virtual DeviceInfo info(int device) = 0;
  // available_bytes is the host's.
  virtual std::unique_ptr<Stream> open(int device, std::uint64_t available_bytes) = 0;
};

// Names the device in the result.
void report_device(const Context& context, const DeviceInfo& device);

// "9.19.0".
std::string version_text(std::initializer_list<int> numbers);

}  // namespace funnel::model
