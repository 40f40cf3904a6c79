#include "image/crop_kernel.hpp"

extern "C" __attribute__((visibility("default"))) void crop_on_host(
    const funnel::image::CropView* view, int side, float* tensor) {
  for (int pixel = 0; pixel < side * side; ++pixel) {
    funnel::image::crop_pixel(*view, side, pixel, tensor);
  }
}
