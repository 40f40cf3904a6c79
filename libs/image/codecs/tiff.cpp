#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

#include "image/codecs/codecs.hpp"
#include "image/formats/tiff_tiles.hpp"

namespace funnel::image {
namespace {

// A file in memory, as libtiff's callbacks see it.
struct MemoryFile {
  Bytes bytes;
  toff_t position = 0;

  static MemoryFile& of(thandle_t handle) { return *static_cast<MemoryFile*>(handle); }

  static tmsize_t read(thandle_t handle, void* target, tmsize_t wanted) {
    MemoryFile& file = of(handle);
    const Bytes unread = file.bytes.subspan(std::min<toff_t>(file.position, file.bytes.size()));
    const std::size_t count = std::min(unread.size(), static_cast<std::size_t>(wanted));
    std::memcpy(target, unread.data(), count);
    file.position += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }

  // Without a map, libtiff 4.5 refuses plain tiles whose size is no multiple of 1,024 bytes.
  static int map(thandle_t handle, void** start, toff_t* length) {
    *start = const_cast<std::uint8_t*>(of(handle).bytes.data());  // it only reads them
    *length = size(handle);
    return 1;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    MemoryFile& file = of(handle);
    if (whence != SEEK_SET) {
      offset += whence == SEEK_CUR ? file.position : file.bytes.size();
    }
    file.position = offset;
    return offset;
  }
};

using TiffHandle = std::unique_ptr<TIFF, void (*)(TIFF*)>;

TiffHandle open_quietly(MemoryFile& file) {
  // Before libtiff 4.5, handlers can be set only for the whole process.
  static std::once_flag silenced;
  std::call_once(silenced, [] {
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler(nullptr);
  });
  const auto no_write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto no_close = [](thandle_t) { return 0; };
  const auto no_unmap = [](thandle_t, void*, toff_t) {};
  return {TIFFClientOpen("image", "r", &file, MemoryFile::read, no_write, MemoryFile::seek,
                         no_close, MemoryFile::size, MemoryFile::map, no_unmap),
          TIFFClose};
}

// libtiff multiplies the colours by the alpha channel unless it believes that this is done.
void keep_colours_under_alpha(TIFF* tiff) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1 && count > 0 &&
      kinds[0] == EXTRASAMPLE_UNASSALPHA) {
    std::vector<std::uint16_t> changed(kinds, kinds + count);
    changed[0] = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, changed.data());
  }
}

}  // namespace

void decode_tiff(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb,
                 Scratch<std::uint32_t>& rgba) {
  MemoryFile memory{file};
  const TiffHandle tiff = open_quietly(memory);
  if (tiff == nullptr) {
    skip_undecodable(Format::kTiff, "its header is damaged");
  }
  keep_colours_under_alpha(tiff.get());

  TIFFRGBAImage image{};
  std::array<char, 1024> message{};  // the size that libtiff expects
  if (TIFFRGBAImageBegin(&image, tiff.get(), /*stop on error*/ 1, message.data()) == 0) {
    skip_undecodable(Format::kTiff, message.data());
  }
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> end(&image, TIFFRGBAImageEnd);
  require_planned_size(plan, image.width, image.height);
  image.req_orientation = image.orientation;  // as stored: libtiff can flip, but not turn
  image.width = tiff_reading_width(file, plan);
  const std::span<std::uint32_t> pixels = rgba.take(std::size_t{image.width} * image.height);
  if (TIFFRGBAImageGet(&image, pixels.data(), image.width, image.height) == 0) {
    skip_undecodable(Format::kTiff, "its pixel data is damaged");
  }
  std::uint8_t* target = rgb.data();
  for (std::size_t row = 0; row < image.height; ++row) {
    for (const std::uint32_t pixel : pixels.subspan(row * image.width, plan.width)) {
      *target++ = TIFFGetR(pixel);
      *target++ = TIFFGetG(pixel);
      *target++ = TIFFGetB(pixel);
    }
  }
}

}  // namespace funnel::image
