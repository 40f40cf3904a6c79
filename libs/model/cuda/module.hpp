// What lies between the GPU plugins and the modules that link NVIDIA's libraries. The plugins link
// none of those, so they load, and can say what is missing, on any machine.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "model/engine.hpp"

namespace funnel::cuda {

// From runtime.so. cublas.so and cudnn.so give a model::Library.
class Runtime : public model::Platform {
 public:
  // "CUDA 13.0".
  [[nodiscard]] virtual std::string version() const = 0;
  // Pinned or device memory, as for funnel_memory_extension.
  virtual void allocate(funnel_buffer& block) = 0;
  virtual void release(const funnel_buffer& block) noexcept = 0;
};

// A file, and the device memory for its packed RGB.
struct JpegJob {
  std::span<const std::uint8_t> file;
  std::byte* rgb = nullptr;
  std::size_t row_bytes = 0;
};

// One worker's. Its work is queued on the stream that it was opened on.
class JpegDecoder {
 public:
  virtual ~JpegDecoder() = default;

  [[nodiscard]] virtual std::string algorithm() const = 0;
  // By its headers.
  virtual bool takes(std::span<const std::uint8_t> file) = 0;
  // False if it finds fault with a file, without saying which.
  virtual bool decode(std::span<const JpegJob> jobs) = 0;
  // Runs image::crop_pixel for each pixel of `count` crops. Both pointers are the device's.
  virtual void crop(const void* crops, int count, int side, void* tensors) = 0;
};

// From nvjpeg.so.
class JpegLibrary {
 public:
  virtual ~JpegLibrary() = default;

  [[nodiscard]] virtual std::string version() const = 0;
  // With `hardware`, it uses the card's JPEG engines if there are any.
  virtual std::unique_ptr<JpegDecoder> open(model::Stream& stream, bool hardware) = 0;
};

}  // namespace funnel::cuda

// A module's one export. It may throw Unavailable.
extern "C" __attribute__((visibility("default"))) void* funnel_cuda_module();
