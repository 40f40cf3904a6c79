// The module for nvJPEG, with the kernel that crops what it decodes.
#include <dlfcn.h>
#include <nvjpeg.h>

#include <array>
#include <vector>

#include "model/cuda/module.hpp"
#include "model/cuda/modules/checked.hpp"

// From compile_kernel.
extern "C" const char* funnel_crop_kernel_ptx();

namespace funnel::cuda {

namespace {

void check(nvjpegStatus_t status, const char* call) {
  if (status != NVJPEG_STATUS_SUCCESS) {
    fail(call, "nvJPEG's status is " + std::to_string(status),
         status == NVJPEG_STATUS_ALLOCATOR_FAILURE);
  }
}

// NVIDIA's wheels have no stub of the driver to link with.
template <typename... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...);
}

void check_driver(int status, const char* call) {
  constexpr int kOutOfMemory = 2;
  constexpr int kNewerPtx = 222;
  if (status == kNewerPtx) {
    throw Unavailable("the NVIDIA driver is older than the CUDA that Funnel was built with");
  }
  if (status != 0) {
    fail(call, "the driver's status is " + std::to_string(status), status == kOutOfMemory);
  }
}

void unload(void* module) { call_driver("cuModuleUnload", module); }

class Nvjpeg : public JpegDecoder {
 public:
  Nvjpeg(model::Stream& stream, bool hardware)
      : stream_(static_cast<cudaStream_t>(stream.native())) {
    nvjpegHandle_t handle = nullptr;
    // Most cards have no engines, and a container may lack the library that drives them.
    hardware_ = hardware && nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, nullptr, nullptr,
                                           NVJPEG_FLAGS_DEFAULT, &handle) == NVJPEG_STATUS_SUCCESS;
    if (!hardware_) {
      FUNNEL_CHECKED(nvjpegCreateEx, NVJPEG_BACKEND_GPU_HYBRID, nullptr, nullptr,
                     NVJPEG_FLAGS_DEFAULT, &handle);
    }
    handle_.reset(handle);
    nvjpegJpegState_t state = nullptr;
    FUNNEL_CHECKED(nvjpegJpegStateCreate, handle, &state);
    state_.reset(state);
    nvjpegJpegStream_t header = nullptr;
    FUNNEL_CHECKED(nvjpegJpegStreamCreate, handle, &header);
    header_.reset(header);

    void* module = nullptr;
    check_driver(call_driver("cuModuleLoadData", &module, funnel_crop_kernel_ptx()),
                 "loading the kernel");
    module_.reset(module);
    check_driver(call_driver("cuModuleGetFunction", &kernel_, module, "crop_batch"),
                 "finding the kernel");
  }

  [[nodiscard]] std::string algorithm() const override {
    return hardware_ ? "BACKEND_HARDWARE" : "BACKEND_GPU_HYBRID";
  }

  bool takes(std::span<const std::uint8_t> file) override {
    int components = 0;
    nvjpegChromaSubsampling_t subsampling{};
    std::array<int, NVJPEG_MAX_COMPONENT> widths{};
    std::array<int, NVJPEG_MAX_COMPONENT> heights{};
    if (nvjpegGetImageInfo(handle_.get(), file.data(), file.size(), &components, &subsampling,
                           widths.data(), heights.data()) != NVJPEG_STATUS_SUCCESS ||
        (components != 1 && components != 3) || subsampling == NVJPEG_CSS_UNKNOWN) {
      return false;
    }
    int unsupported = 1;
    return !hardware_ || (nvjpegJpegStreamParseHeader(handle_.get(), file.data(), file.size(),
                                                      header_.get()) == NVJPEG_STATUS_SUCCESS &&
                          nvjpegDecodeBatchedSupported(handle_.get(), header_.get(),
                                                       &unsupported) == NVJPEG_STATUS_SUCCESS &&
                          unsupported == 0);
  }

  bool decode(std::span<const JpegJob> jobs) override {
    if (jobs.size() != initialised_for_) {
      FUNNEL_CHECKED(nvjpegDecodeBatchedInitialize, handle_.get(), state_.get(),
                     static_cast<int>(jobs.size()), 1, NVJPEG_OUTPUT_RGBI);
      initialised_for_ = jobs.size();
    }
    files_.clear();
    lengths_.clear();
    images_.clear();
    for (const JpegJob& job : jobs) {
      files_.push_back(job.file.data());
      lengths_.push_back(job.file.size());
      images_.push_back({{reinterpret_cast<unsigned char*>(job.rgb)}, {job.row_bytes}});
    }
    const nvjpegStatus_t status = nvjpegDecodeBatched(handle_.get(), state_.get(), files_.data(),
                                                      lengths_.data(), images_.data(), stream_);
    if (status == NVJPEG_STATUS_BAD_JPEG || status == NVJPEG_STATUS_JPEG_NOT_SUPPORTED ||
        status == NVJPEG_STATUS_INCOMPLETE_BITSTREAM) {
      // A state must be reset after a failure.
      initialised_for_ = 0;
      return false;
    }
    check(status, "nvjpegDecodeBatched");
    return true;
  }

  void crop(const void* crops, int count, int side, void* tensors) override {
    constexpr unsigned kThreads = 256;
    const auto pixels = static_cast<unsigned>(side) * static_cast<unsigned>(side);
    std::array<void*, 3> arguments{static_cast<void*>(&crops), &side, static_cast<void*>(&tensors)};
    check_driver(call_driver("cuLaunchKernel", kernel_, (pixels + kThreads - 1) / kThreads,
                             static_cast<unsigned>(count), 1U, kThreads, 1U, 1U, 0U, stream_,
                             arguments.data(), static_cast<void**>(nullptr)),
                 "starting the kernel");
  }

 private:
  cudaStream_t stream_;
  bool hardware_ = false;
  Owned<nvjpegHandle_t, nvjpegDestroy> handle_;
  Owned<nvjpegJpegState_t, nvjpegJpegStateDestroy> state_;
  Owned<nvjpegJpegStream_t, nvjpegJpegStreamDestroy> header_;
  Owned<void*, unload> module_;
  void* kernel_ = nullptr;
  std::size_t initialised_for_ = 0;
  std::vector<const unsigned char*> files_;
  std::vector<std::size_t> lengths_;
  std::vector<nvjpegImage_t> images_;
};

class NvjpegLibrary : public JpegLibrary {
 public:
  [[nodiscard]] std::string version() const override {
    int major = 0;
    int minor = 0;
    FUNNEL_CHECKED(nvjpegGetProperty, MAJOR_VERSION, &major);
    FUNNEL_CHECKED(nvjpegGetProperty, MINOR_VERSION, &minor);
    return "nvJPEG " + model::version_text({major, minor});
  }
  std::unique_ptr<JpegDecoder> open(model::Stream& stream, bool hardware) override {
    return std::make_unique<Nvjpeg>(stream, hardware);
  }
};

}  // namespace

}  // namespace funnel::cuda

void* funnel_cuda_module() {
  static funnel::cuda::NvjpegLibrary library;
  return static_cast<funnel::cuda::JpegLibrary*>(&library);
}
