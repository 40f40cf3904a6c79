// The native half of python/funnel_bench/transform/native.py, which checks the arguments.
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>

#include "image/reduced_jpeg/crop_decoder.hpp"

namespace funnel::image {
namespace {

// As Python's struct module packs it.
struct Request {
  Geometry geometry;
  ResizeTarget target;
};
static_assert(sizeof(Request) == 96);

Request unpack(const void* packed) {
  Request request{};
  std::memcpy(&request, packed, sizeof request);
  return request;
}

struct Workspace {
  CropDecoder decoder;
  Resizer resizer;
};

// On the heap, since a thread that cannot get its thread-local storage ends the process.
Workspace& workspace() {
  thread_local const auto work = std::make_unique<Workspace>();
  return *work;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Width, height, components, and whether it is progressive.
bool funnel_jpeg_header(const std::uint8_t* file, std::size_t bytes, std::array<int, 4>* fields) {
  JpegHeaders headers;
  const bool usual = headers.read_first({file, bytes}) && headers.read_to_end();
  const JpegFrame& frame = headers.frame();
  *fields = {frame.width, frame.height, static_cast<int>(frame.component_count),
             frame.progressive ? 1 : 0};
  return usual;
}

// False leaves the file to Pillow.
bool funnel_decode(const std::uint8_t* file, std::size_t bytes, const void* packed,
                   bool scaled) try {
  const auto [geometry, target] = unpack(packed);
  auto& [decoder, resizer] = workspace();
  if (!decoder.read({file, bytes}, geometry, scaled, resizer)) {
    return false;
  }
  resizer.resize(decoder.region(), target);
  return true;
} catch (const std::exception&) {
  return false;
}

// False if memory runs out.
bool funnel_resize(const std::uint8_t* rgb, std::size_t stride, const void* packed) try {
  const auto [geometry, target] = unpack(packed);
  workspace().resizer.resize({rgb, stride}, geometry, target);
  return true;
} catch (const std::exception&) {
  return false;
}
}
#pragma GCC visibility pop

}  // namespace funnel::image
