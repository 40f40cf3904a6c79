#include "gpu_batch.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "image/formats/upright_output.hpp"

namespace funnel::image {

GpuBatch::GpuBatch(const Setup& setup, model::Stream& stream, cuda::JpegDecoder& decoder)
    : stream_(&stream), decoder_(&decoder), planner_(setup), crops_(setup) {}

std::byte* GpuBatch::reserve(Buffer& buffer, std::size_t bytes) const {
  if (bytes > buffer.bytes) {
    buffer = {};
    // With room to spare, since freeing waits for the whole device.
    buffer = {stream_->allocate(bytes + (bytes / 4)), bytes + (bytes / 4)};
  }
  return buffer.memory.get();
}

void GpuBatch::plan(GpuItem& item) const {
  try {
    const ImageHeader header = inspect_image(item.file);
    item.on_cpu = header.format != Format::kJpeg || !decoder_->takes(item.file);
    item.plan = item.on_cpu ? planner_.plan(item.file) : plan_decoding(header, std::nullopt);
  } catch (const Skip& skip) {
    item.fault = skip.what();
  }
}

void GpuBatch::decode_on_gpu(std::span<GpuItem> items, GpuTimes& times) {
  std::vector<cuda::JpegJob> jobs;
  for (const GpuItem& item : items) {
    if (item.plan && !item.on_cpu) {
      jobs.push_back({item.file, pixels_.memory.get() + item.offset, item.plan->row_bytes()});
    }
  }
  bool decoded = true;
  const double seconds = stream_->complete([&] {
    const double start = thread_cpu_seconds();
    decoded = jobs.empty() || decoder_->decode(jobs);
    times.nvjpeg_on_cpu = thread_cpu_seconds() - start;
  });
  times.device += std::max(0.0, seconds - times.nvjpeg_on_cpu);
  // Only the CPU's decoder can say which file is at fault.
  for (GpuItem& item : items) {
    item.on_cpu = item.on_cpu || !decoded;
  }
}

void GpuBatch::decode_on_cpu(GpuItem& item) {
  const std::span<std::uint8_t> rgb = host_pixels_.take(item.plan->row_bytes() * item.plan->height);
  try {
    cpu_decoder_.decode(item.file, *item.plan, rgb);
  } catch (const Skip& skip) {
    item.fault = skip.what();
    item.plan.reset();
    return;
  }
  stream_->complete([&] {
    stream_->copy(pixels_.memory.get() + item.offset, rgb.data(), rgb.size(),
                  model::Direction::to_device);
  });
}

CropView GpuBatch::view_of(const GpuItem& item, const void* pixels) const {
  const CropView view = upright_view(*item.plan, static_cast<const std::uint8_t*>(pixels));
  const auto [box, flipped] = crops_.choose(view.width, view.height, item.seed);
  const int first_column = flipped ? box.left + box.width - 1 : box.left;
  return {view.origin + ((box.top * view.y_step) + (first_column * view.x_step)),
          flipped ? -view.x_step : view.x_step, view.y_step, box.width, box.height};
}

GpuTimes GpuBatch::run(std::span<GpuItem> items, int side, void* tensors) {
  constexpr std::size_t kAlignment = 256;
  std::size_t bytes = 0;
  for (GpuItem& item : items) {
    plan(item);
    item.offset = bytes;
    bytes += item.plan ? item.plan->row_bytes() * item.plan->height : 0;
    bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  }
  const std::byte* pixels = reserve(pixels_, bytes);
  GpuTimes times;
  decode_on_gpu(items, times);

  std::vector<CropView> views;
  for (GpuItem& item : items) {
    if (item.plan && item.on_cpu) {
      const double start = wall_seconds();
      decode_on_cpu(item);
      times.cpu_decoder += wall_seconds() - start;
    }
    views.push_back(item.plan ? view_of(item, pixels + item.offset) : CropView{});
  }
  std::byte* on_device = reserve(views_, views.size() * sizeof(CropView));
  times.device += stream_->complete([&] {
    stream_->copy(on_device, views.data(), views.size() * sizeof(CropView),
                  model::Direction::to_device);
    decoder_->crop(on_device, static_cast<int>(views.size()), side, tensors);
  });
  return times;
}

}  // namespace funnel::image
