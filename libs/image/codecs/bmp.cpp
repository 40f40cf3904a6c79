#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <vector>

#include "image/codecs/bmp_layout.hpp"
#include "image/codecs/codecs.hpp"

#ifdef FUNNEL_HAVE_STB
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
// Its assertions can be reached by a damaged file, which must not end the process.
#define STBI_ASSERT(condition) static_cast<void>(0)
#include <stb_image.h>
#endif

namespace funnel::image {

#ifdef FUNNEL_HAVE_STB
void decode_bmp(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
  std::vector<std::uint8_t> copy;
  file = in_plain_bmp_layout(file, copy);
  const auto size =
      static_cast<int>(std::min<std::size_t>(file.size(), std::numeric_limits<int>::max()));
  int width = 0;
  int height = 0;
  // stb_image cannot decode into memory that it is given.
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(file.data(), size, &width, &height, nullptr, 3), stbi_image_free);
  if (pixels == nullptr) {
    const char* reason = stbi_failure_reason();
    skip_undecodable(Format::kBmp, reason != nullptr ? reason : "it is damaged");
  }
  require_planned_size(plan, width, height);
  std::copy_n(pixels.get(), rgb.size(), rgb.begin());
}
#else
void decode_bmp(Bytes /*file*/, const DecodePlan& /*plan*/, std::span<std::uint8_t> /*rgb*/) {
  skip_undecodable(Format::kBmp, "this build lacks stb_image; use the back end opencv");
}
#endif

}  // namespace funnel::image
