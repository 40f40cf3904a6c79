// The GPU decoder's self-check.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "gpu_batch.hpp"

// It needs <cstdio> first.
#include <jpeglib.h>

namespace funnel::image {
namespace {

// Each channel has waves of its own, so that a swap or a shift shows. The hardware decoder wants
// sides of 48 or more.
std::vector<std::uint8_t> test_picture() {
  constexpr int kWidth = 150;
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* file = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &file, &size);
  info.image_width = kWidth;
  info.image_height = 100;
  info.input_components = 3;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_start_compress(&info, TRUE);
  std::vector<JSAMPLE> row(std::size_t{3} * kWidth);
  while (info.next_scanline < info.image_height) {
    for (std::size_t index = 0; index < row.size(); ++index) {
      const auto channel = static_cast<double>(index % 3);
      row[index] = static_cast<JSAMPLE>(
          128 + (100 * std::sin((0.02 * static_cast<double>(index)) + (2 * channel) +
                                (0.03 * (channel + 1) * info.next_scanline))));
    }
    JSAMPROW rows = row.data();
    jpeg_write_scanlines(&info, &rows, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::vector<std::uint8_t> bytes(file, file + size);
  std::free(file);
  return bytes;
}

}  // namespace

std::string check_against_cpu(GpuBatch& batch, model::Stream& stream, std::size_t batch_size) {
  constexpr int kSide = 19;
  constexpr std::size_t kValues = std::size_t{3} * kSide * kSide;
  // nvJPEG does not interpolate the chroma, as the CPU's decoder does.
  constexpr double kLeastDecibels = 30;
  const std::vector<std::uint8_t> file = test_picture();
  // nvJPEG takes another path for a large batch.
  std::vector<GpuItem> items(batch_size, {file});
  for (std::size_t index = 0; index < batch_size; ++index) {
    items[index].seed = index;
  }
  const model::Memory tensors = stream.allocate(batch_size * kValues * sizeof(float));
  batch.run(items, kSide, tensors.get());
  const std::vector<float> got =
      stream.read(tensors.get(), batch_size * kValues, FUNNEL_DTYPE_FLOAT32);
  const std::string failed = "failed its self-check, so it was not timed: ";
  if (std::ranges::any_of(items, &GpuItem::on_cpu)) {
    throw std::runtime_error(failed + "nvJPEG refused a baseline JPEG");
  }

  const DecodePlan& plan = *items.front().plan;
  std::vector<std::uint8_t> rgb(plan.row_bytes() * plan.height);
  Decoder().decode(file, plan, rgb);
  std::vector<float> right(kValues);
  double least = 99;
  for (std::size_t index = 0; index < batch_size; ++index) {
    for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
      crop_pixel(batch.view_of(items[index], rgb.data()), kSide, pixel, right.data());
    }
    double squares = 0;
    for (std::size_t value = 0; value < kValues; ++value) {
      constexpr double kDeviation = 0.226;
      squares += std::pow(kDeviation * (got[(index * kValues) + value] - right[value]), 2);
    }
    least = std::isnan(squares) ? 0 : std::min(least, -10 * std::log10(squares / kValues));
  }
  const std::string agreement = std::to_string(static_cast<int>(least)) + " dB";
  if (least < kLeastDecibels) {
    throw std::runtime_error(failed + "its pixels match the CPU decoder's to only " + agreement);
  }
  return "passed: " + agreement + " against the CPU's decoder, at least 30";
}

}  // namespace funnel::image
