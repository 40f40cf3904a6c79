#include <dlfcn.h>
#include <unistd.h>

#include "funnel/plugin.hpp"
#include "gpu_batch.hpp"
#include "model/cuda/backend.hpp"

namespace funnel::image {
namespace {

class NvjpegDecode {
 public:
  using Shared = cuda::Nvjpeg::Shared;

  static Declaration declare() {
    std::vector<Param> params = CropChooser::params();
    params.insert(
        params.end(),
        {Param::boolean("hardware", "true", "use the card's JPEG engines, if it has any").tuning(),
         DecodePlanner::scaled_param()});
    return {.stage = "decode",
            .backend = cuda::Nvjpeg::kName,
            .help = "Decodes, crops, resizes and normalises a batch of files on a GPU",
            .role = FUNNEL_ROLE_BATCH,
            .resource = FUNNEL_RESOURCE_GPU,
            .flags = FUNNEL_TRAIT_TAKES_RAGGED,
            .takes = FUNNEL_KIND_BYTES,
            .gives = FUNNEL_KIND_TENSOR,
            .gives_memory = FUNNEL_MEMORY_DEVICE,
            .params = params};
  }

  // Every pipeline with a decoder asks this, so it must not load the driver.
  static void probe(const Context& /*context*/) {
    if (access("/dev/nvidiactl", F_OK) != 0 && access("/dev/dxg", F_OK) != 0 &&
        dlsym(RTLD_DEFAULT, "cuInit") == nullptr) {
      throw Unavailable("no NVIDIA driver (/dev/nvidiactl)");
    }
  }

  static void configure(const Setup& setup, funnel_traits& /*traits*/, funnel_buffer& output) {
    // The most rows of blocks in one launch.
    constexpr std::uint32_t kLargestBatch = 65'535;
    if (setup->batch_size > kLargestBatch) {
      throw BadInput("it takes batches of at most 65,535");
    }
    cuda::Nvjpeg::modules().runtime->info(setup->device);
    output = tensor_format(FUNNEL_DTYPE_FLOAT32, {3, setup->image_size, setup->image_size},
                           FUNNEL_LAYOUT_CHW);
  }

  explicit NvjpegDecode(const Setup& setup)
      : side_(static_cast<int>(setup->image_size)),
        stream_(cuda::Nvjpeg::modules().runtime->open(setup->device, setup->cache_bytes)),
        decoder_(cuda::Nvjpeg::modules().jpeg->open(*stream_, setup.boolean("hardware"))),
        batch_(setup, *stream_, *decoder_) {
    setup.fact("self_check", check_against_cpu(batch_, *stream_, setup->batch_size));
    model::report_device(setup, cuda::Nvjpeg::modules().runtime->info(setup->device));
    setup.fact(FUNNEL_FACT_LIBRARY, cuda::Nvjpeg::modules().jpeg->version());
    setup.fact(FUNNEL_FACT_ALGORITHM, decoder_->algorithm());
  }

  void process(const Call& call) {
    std::vector<GpuItem> items;
    items.reserve(call->count);
    for (std::uint64_t index = 0; index < call->count; ++index) {
      items.push_back({call.sample(index).bytes(), call->seeds[index]});
    }
    const Output tensors = call.output(tensor_format(
        FUNNEL_DTYPE_FLOAT32, {std::ssize(items), 3, side_, side_}, FUNNEL_LAYOUT_CHW));
    const GpuTimes times = batch_.run(items, side_, tensors.raw().data);
    double on_cpu = 0;
    for (std::size_t index = 0; index < items.size(); ++index) {
      if (!items[index].plan) {
        call.skip_sample(index, items[index].fault);
      } else if (items[index].on_cpu) {
        ++on_cpu;
      }
    }
    call.add_counter("decoded_on_cpu", on_cpu);
    call.add_counter(FUNNEL_COUNTER_HOST_SECONDS, times.nvjpeg_on_cpu + times.cpu_decoder);
    call.add_device_time(times.device);
    call.add_part_time("the GPU", times.device);
    call.add_part_time("nvJPEG on the CPU", times.nvjpeg_on_cpu);
    call.add_part_time("the CPU's decoder", times.cpu_decoder);
  }

 private:
  int side_;
  std::unique_ptr<model::Stream> stream_;
  std::unique_ptr<cuda::JpegDecoder> decoder_;
  GpuBatch batch_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::NvjpegDecode)
