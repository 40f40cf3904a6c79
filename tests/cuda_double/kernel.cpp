// The driver's calls that load and start Funnel's one kernel, whose arithmetic runs on the host.
#include <algorithm>
#include <cstring>
#include <string>

#include "array.hpp"
#include "image/crop_kernel.hpp"
#include "streams.hpp"

namespace cuda_double {

namespace {

using funnel::image::CropView;

auto& modules = *new Registry<std::string, void*>(Resource::module, "module");

void crop_one(CropView view, int side, const Array& tensors, std::size_t first) {
  std::vector<unsigned char> pixels;
  if (view.width > 0) {
    const long long across = (view.width - 1) * view.x_step;
    const long long down = (view.height - 1) * view.y_step;
    const long long before = -std::min(across, 0LL) - std::min(down, 0LL);
    pixels.resize(std::abs(across) + std::abs(down) + 3);
    const Range range = device_range("a crop", view.origin - before, pixels.size());
    require(pending_writer(range) == nullptr, "a crop's pixels are still being written");
    range.read(pixels.data());
    view.origin = pixels.data() + before;
  }
  Floats tensor(std::size_t{3} * side * side);
  for (int pixel = 0; pixel < side * side; ++pixel) {
    funnel::image::crop_pixel(view, side, pixel, tensor.data());
  }
  for (std::size_t index = 0; index < tensor.size(); ++index) {
    tensors.set((first * tensor.size()) + index, tensor[index]);
  }
}

}  // namespace

extern "C" {

int cuModuleLoadData(void** module, const char* ptx) {
  return intercept<int>(Api::contextless, __func__, [&] { *module = modules.create(ptx); });
}

int cuModuleUnload(void* module) {
  return intercept<int>(Api::contextless, __func__, [&] { modules.destroy(module); });
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
  return intercept<int>(Api::contextless, __func__, [&] {
    constexpr int kNotFound = 500;
    *function = module;
    return modules.get(module).find(std::string(".entry ") + name + "(") == std::string::npos
               ? kNotFound
               : 0;
  });
}

int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned /*shared_bytes*/,
                   cudaStream_t stream, void** arguments, void** extra) {
  return intercept<int>(Api::contextless, __func__, [&] {
    modules.get(function);
    const int side = *static_cast<int*>(arguments[1]);
    require(extra == nullptr && grid_y <= 65535 && grid_z * block_y * block_z == 1 &&
                block_x <= 1024 && grid_x * block_x >= static_cast<unsigned>(side * side),
            "the grid is not allowed, or does not cover the pixels");
    const Range views = device_range("the crops", *static_cast<void**>(arguments[0]),
                                     grid_y * sizeof(CropView), alignof(CropView));
    const Array tensors("the tensors", *static_cast<void**>(arguments[2]), Type::fp32,
                        std::size_t{3} * side * side * grid_y);
    submit(stream_of(stream), {{views}, {tensors.range()}, [=] {
                                 std::vector<CropView> crops(grid_y);
                                 views.read(crops.data());
                                 for (std::size_t index = 0; index < crops.size(); ++index) {
                                   crop_one(crops[index], side, tensors, index);
                                 }
                               }});
  });
}

}  // extern "C"

}  // namespace cuda_double
