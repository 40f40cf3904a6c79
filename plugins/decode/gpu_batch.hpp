// Turns a batch of files into normalised tensors on a GPU.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "image/codecs/codecs.hpp"
#include "image/crop/random_crop.hpp"
#include "image/crop_kernel.hpp"
#include "model/cuda/module.hpp"

namespace funnel::image {

struct GpuItem {
  Bytes file;
  std::uint64_t seed = 0;
  // The rest is filled in. A file that is bad has a fault in place of a plan, and gives black.
  std::optional<DecodePlan> plan;
  std::string fault;
  bool on_cpu = false;
  // Of its pixels, in the device's buffer.
  std::size_t offset = 0;
};

struct GpuTimes {
  double device = 0;
  // In nvJPEG's calls, which parse each file and on some cards decode its Huffman codes.
  double nvjpeg_on_cpu = 0;
  // For the files that nvJPEG does not take.
  double cpu_decoder = 0;
};

class GpuBatch {
 public:
  GpuBatch(const Setup& setup, model::Stream& stream, cuda::JpegDecoder& decoder);

  // Fills float32 [items, 3, side, side] on the device, and waits for it.
  GpuTimes run(std::span<GpuItem> items, int side, void* tensors);

  // What the kernel is given for an item whose pixels lie there.
  [[nodiscard]] CropView view_of(const GpuItem& item, const void* pixels) const;

 private:
  // Device memory that only grows.
  struct Buffer {
    model::Memory memory;
    std::size_t bytes = 0;
  };
  std::byte* reserve(Buffer& buffer, std::size_t bytes) const;
  void plan(GpuItem& item) const;
  void decode_on_gpu(std::span<GpuItem> items, GpuTimes& times);
  void decode_on_cpu(GpuItem& item);

  model::Stream* stream_;
  cuda::JpegDecoder* decoder_;
  DecodePlanner planner_;
  CropChooser crops_;
  Decoder cpu_decoder_;
  Scratch<> host_pixels_;
  Buffer pixels_;
  Buffer views_;
};

// Compares the GPU's result for a picture with the CPU's. Throws if they differ.
std::string check_against_cpu(GpuBatch& batch, model::Stream& stream, std::size_t batch_size);

}  // namespace funnel::image
