// Crops, turns, resizes and normalises images on a GPU, with Pillow's bilinear filter. The host
// compiles the same arithmetic, to check it. NVRTC has no standard library, so this includes none.
#ifndef FUNNEL_CROP_KERNEL_HPP
#define FUNNEL_CROP_KERNEL_HPP

namespace funnel::image {

// A rectangle of RGB pixels. The steps are in bytes, and may be negative or swapped, which mirrors
// or turns it. One without a width gives black.
struct CropView {
  const unsigned char* origin = nullptr;
  long long x_step = 0;
  long long y_step = 0;
  int width = 0;
  int height = 0;
};

// The pixels along one side that go into one of the output's.
class CropTaps {
 public:
  CropTaps(int source, int target, int pixel) {
    const float step = static_cast<float>(source) / static_cast<float>(target);
    radius_ = step > 1 ? step : 1;
    centre_ = ((static_cast<float>(pixel) + 0.5F) * step) - 0.5F;
    const int start = static_cast<int>(centre_ - radius_ + 1);
    const int stop = static_cast<int>(centre_ + radius_ + 1);
    first_ = start > 0 ? start : 0;
    end_ = stop < source ? stop : source;
  }

  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int end() const { return end_; }
  [[nodiscard]] float weight(int tap) const {
    const float distance = static_cast<float>(tap) - centre_;
    return radius_ - (distance < 0 ? -distance : distance);
  }

 private:
  float radius_;
  float centre_;
  int first_;
  int end_;
};

// Writes one pixel of a float32 [3, side, side], with ImageNet's mean and standard deviation.
inline void crop_pixel(const CropView& view, int side, int pixel, float* tensor) {
  const CropTaps across(view.width, side, pixel % side);
  const CropTaps down(view.height, side, pixel / side);
  float red = 0;
  float green = 0;
  float blue = 0;
  float total = 0;
  for (int y = down.first(); y < down.end(); ++y) {
    for (int x = across.first(); x < across.end(); ++x) {
      const unsigned char* rgb = view.origin + ((y * view.y_step) + (x * view.x_step));
      const float weight = down.weight(y) * across.weight(x);
      red += weight * static_cast<float>(rgb[0]);
      green += weight * static_cast<float>(rgb[1]);
      blue += weight * static_cast<float>(rgb[2]);
      total += weight;
    }
  }
  const float scale = total > 0 ? 1 / (255 * total) : 0;
  const long long plane = static_cast<long long>(side) * side;
  tensor[pixel] = ((red * scale) - 0.485F) / 0.229F;
  tensor[plane + pixel] = ((green * scale) - 0.456F) / 0.224F;
  tensor[(2 * plane) + pixel] = ((blue * scale) - 0.406F) / 0.225F;
}

}  // namespace funnel::image

#ifdef __CUDACC_RTC__
// A thread for each pixel, and a row of blocks for each image.
extern "C" __global__ void crop_batch(const funnel::image::CropView* views, int side,
                                      float* tensors) {
  const int pixel = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (pixel < side * side) {
    funnel::image::crop_pixel(views[blockIdx.y], side, pixel,
                              tensors + (3LL * side * side * blockIdx.y));
  }
}
#endif

#endif
