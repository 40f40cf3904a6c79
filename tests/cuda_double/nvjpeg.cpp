// nvJPEG's batched decoding, by the rules in its header, with libjpeg doing the work.
#include <nvjpeg.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <optional>
#include <vector>

#include "settings.hpp"
#include "streams.hpp"

// It needs <cstdio> first.
#include <jpeglib.h>

using namespace cuda_double;

namespace {

struct Header {
  int components = 0;
  nvjpegChromaSubsampling_t subsampling = NVJPEG_CSS_UNKNOWN;
  int width = 0;
  int height = 0;
  bool has_one_scan = false;

  [[nodiscard]] bool suits(nvjpegBackend_t backend) const {
    const bool for_hardware =
        has_one_scan && subsampling != NVJPEG_CSS_411 && subsampling != NVJPEG_CSS_410;
    return components < 4 && (backend != NVJPEG_BACKEND_HARDWARE || for_hardware);
  }
};

struct Library {
  nvjpegBackend_t backend{};
  int device = caller().device;
};

struct State {
  nvjpegHandle_t handle = nullptr;
  // Zero until it is initialised, and again after a failure.
  int batch_size = 0;
};

auto& handles = *new Registry<Library, nvjpegHandle_t>(Resource::nvjpeg, "nvJPEG handle");
auto& states = *new Registry<State, nvjpegJpegState_t>(Resource::nvjpeg, "nvJPEG state");
auto& parsed =
    *new Registry<std::optional<Header>, nvjpegJpegStream_t>(Resource::nvjpeg, "JPEG stream");

template <typename Body>
nvjpegStatus_t nvjpeg_call(const char* function, const Body& body) {
  return intercept<nvjpegStatus_t>(Api::contextless, function, body);
}

nvjpegChromaSubsampling_t subsampling_of(const jpeg_decompress_struct& info) {
  const int factors = (10 * info.comp_info->h_samp_factor) + info.comp_info->v_samp_factor;
  constexpr std::array kFactors{11, 21, 22, 12, 41, 42};
  const auto* const found = std::ranges::find(kFactors, factors);
  if (info.num_components == 1) {
    return NVJPEG_CSS_GRAY;
  }
  return found == kFactors.end() ? NVJPEG_CSS_UNKNOWN
                                 : static_cast<nvjpegChromaSubsampling_t>(found - kFactors.begin());
}

// False for a bad file. With `rgb` it also decodes, and does not interpolate the chroma.
bool read_jpeg(const unsigned char* data, std::size_t length, Header& header,
               std::vector<unsigned char>* rgb = nullptr) {
  static thread_local std::jmp_buf on_error;
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr) { std::longjmp(on_error, 1); };
  errors.emit_message = [](j_common_ptr, int level) {
    if (level < 0) {
      std::longjmp(on_error, 1);
    }
  };
  jpeg_create_decompress(&info);
  if (setjmp(on_error) != 0) {
    jpeg_destroy_decompress(&info);
    return false;
  }
  jpeg_mem_src(&info, data, length);
  jpeg_read_header(&info, TRUE);
  header = {info.num_components, subsampling_of(info), static_cast<int>(info.image_width),
            static_cast<int>(info.image_height), jpeg_has_multiple_scans(&info) == FALSE};
  if (rgb != nullptr && header.components < 4) {
    info.out_color_space = JCS_RGB;
    info.do_fancy_upsampling = FALSE;
    jpeg_start_decompress(&info);
    rgb->resize(std::size_t{3} * header.width * header.height);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &(*rgb)[std::size_t{3} * header.width * info.output_scanline];
      jpeg_read_scanlines(&info, &row, 1);
    }
    jpeg_finish_decompress(&info);
  }
  jpeg_destroy_decompress(&info);
  return true;
}

nvjpegStatus_t decode(const Library& library, const unsigned char* data, std::size_t length,
                      const nvjpegImage_t& image, Stream& stream) {
  Header header;
  std::vector<unsigned char> rgb;
  const Range file = host_range("a file", data, length);
  if (!read_jpeg(data, length, header, &rgb)) {
    return NVJPEG_STATUS_BAD_JPEG;
  }
  if (!header.suits(library.backend)) {
    return NVJPEG_STATUS_JPEG_NOT_SUPPORTED;
  }
  const std::size_t row = std::size_t{3} * header.width;
  require(image.pitch[0] >= row, "the pitch is less than three times the width");
  const Range to = device_range("a destination", image.channel[0], image.pitch[0] * header.height);
  if (should_be_wrong()) {
    std::ranges::reverse(rgb);
  }
  submit(stream, {{file}, {to}, [=, pitch = image.pitch[0]] {
                    for (std::size_t y = 0; y < rgb.size() / row; ++y) {
                      to.part(y * pitch, row).write(&rgb[y * row]);
                    }
                  }});
  return NVJPEG_STATUS_SUCCESS;
}

}  // namespace

nvjpegStatus_t nvjpegCreateEx(nvjpegBackend_t backend, nvjpegDevAllocator_t* dev_allocator,
                              nvjpegPinnedAllocator_t* pinned_allocator, unsigned int flags,
                              nvjpegHandle_t* handle) {
  return nvjpeg_call(__func__, [&] {
    require(dev_allocator == nullptr && pinned_allocator == nullptr && flags == 0 &&
                backend <= NVJPEG_BACKEND_HARDWARE,
            "allocators, flags and files in device memory are not modelled");
    const bool has_engines =
        settings::compute_capability() == 80 || settings::compute_capability() >= 90;
    if (backend == NVJPEG_BACKEND_HARDWARE && !has_engines) {
      return NVJPEG_STATUS_ARCH_MISMATCH;
    }
    *handle = handles.create({backend});
    return NVJPEG_STATUS_SUCCESS;
  });
}

nvjpegStatus_t nvjpegDestroy(nvjpegHandle_t handle) {
  return nvjpeg_call(__func__, [&] { handles.destroy(handle); });
}

nvjpegStatus_t nvjpegJpegStateCreate(nvjpegHandle_t handle, nvjpegJpegState_t* jpeg_handle) {
  return nvjpeg_call(__func__, [&] {
    handles.get(handle);
    *jpeg_handle = states.create({handle});
  });
}

nvjpegStatus_t nvjpegJpegStateDestroy(nvjpegJpegState_t jpeg_handle) {
  return nvjpeg_call(__func__, [&] {
    handles.get(states.get(jpeg_handle).handle);
    states.destroy(jpeg_handle);
  });
}

nvjpegStatus_t nvjpegJpegStreamCreate(nvjpegHandle_t handle, nvjpegJpegStream_t* jpeg_stream) {
  return nvjpeg_call(__func__, [&] {
    handles.get(handle);
    *jpeg_stream = parsed.create({});
  });
}

nvjpegStatus_t nvjpegJpegStreamDestroy(nvjpegJpegStream_t jpeg_stream) {
  return nvjpeg_call(__func__, [&] { parsed.destroy(jpeg_stream); });
}

nvjpegStatus_t nvjpegGetImageInfo(nvjpegHandle_t handle, const unsigned char* data, size_t length,
                                  int* nComponents, nvjpegChromaSubsampling_t* subsampling,
                                  int* widths, int* heights) {
  return nvjpeg_call(__func__, [&] {
    handles.get(handle);
    Header header;
    if (!read_jpeg(data, length, header)) {
      return NVJPEG_STATUS_BAD_JPEG;
    }
    *nComponents = header.components;
    *subsampling = header.subsampling;
    // The chroma planes' own sizes are not modelled.
    std::fill_n(widths, NVJPEG_MAX_COMPONENT, header.width);
    std::fill_n(heights, NVJPEG_MAX_COMPONENT, header.height);
    return NVJPEG_STATUS_SUCCESS;
  });
}

nvjpegStatus_t nvjpegJpegStreamParseHeader(nvjpegHandle_t handle, const unsigned char* data,
                                           size_t length, nvjpegJpegStream_t jpeg_stream) {
  return nvjpeg_call(__func__, [&] {
    handles.get(handle);
    Header header;
    const bool is_sound = read_jpeg(data, length, header);
    parsed.get(jpeg_stream) = is_sound ? std::optional(header) : std::nullopt;
    return is_sound ? NVJPEG_STATUS_SUCCESS : NVJPEG_STATUS_BAD_JPEG;
  });
}

nvjpegStatus_t nvjpegDecodeBatchedSupported(nvjpegHandle_t handle, nvjpegJpegStream_t jpeg_stream,
                                            int* is_supported) {
  return nvjpeg_call(__func__, [&] {
    const std::optional<Header>& header = parsed.get(jpeg_stream);
    require(header.has_value(), "nothing was parsed into the stream");
    // Zero means yes.
    *is_supported = header->suits(handles.get(handle).backend) ? 0 : 1;
  });
}

nvjpegStatus_t nvjpegDecodeBatchedInitialize(nvjpegHandle_t handle, nvjpegJpegState_t jpeg_handle,
                                             int batch_size, int max_cpu_threads,
                                             nvjpegOutputFormat_t output_format) {
  return nvjpeg_call(__func__, [&] {
    State& state = states.get(jpeg_handle);
    require(state.handle == handle, "the state is of another handle");
    require(output_format == NVJPEG_OUTPUT_RGBI, "only interleaved RGB is modelled");
    if (batch_size < 1 || max_cpu_threads < 1) {
      return NVJPEG_STATUS_INVALID_PARAMETER;
    }
    state.batch_size = batch_size;
    return NVJPEG_STATUS_SUCCESS;
  });
}

nvjpegStatus_t nvjpegDecodeBatched(nvjpegHandle_t handle, nvjpegJpegState_t jpeg_handle,
                                   const unsigned char* const* data, const size_t* lengths,
                                   nvjpegImage_t* destinations, cudaStream_t stream) {
  return nvjpeg_call(__func__, [&] {
    const Library& library = handles.get(handle);
    State& state = states.get(jpeg_handle);
    require(library.device == caller().device, "the handle is of another device");
    require(state.batch_size > 0, "the state was not initialised, or not reset after a failure");
    for (int index = 0; index < state.batch_size; ++index) {
      const nvjpegStatus_t status =
          decode(library, data[index], lengths[index], destinations[index], stream_of(stream));
      if (status != NVJPEG_STATUS_SUCCESS) {
        state.batch_size = 0;
        return status;
      }
    }
    return NVJPEG_STATUS_SUCCESS;
  });
}
