#include <algorithm>

#include "funnel/cpp/context.hpp"
#include "prepare/masks.hpp"
#include "prepare/memory_tiff.hpp"

namespace funnel::prepare {

namespace {

template <typename Number>
Number tag_of(TIFF* tiff, std::uint32_t tag) {
  Number value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

// A strip is read as a tile that is as wide as the picture.
Raster read_plane(TIFF* tiff, std::uint16_t plane, std::uint64_t pixel_bits) {
  Raster raster(tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
                tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH), pixel_bits);
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  Raster tile(is_tiled ? tag_of<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : raster.width,
              is_tiled ? tag_of<std::uint32_t>(tiff, TIFFTAG_TILELENGTH)
                       : std::min<std::uint64_t>(tag_of<std::uint32_t>(tiff, TIFFTAG_ROWSPERSTRIP),
                                                 raster.height),
              pixel_bits);
  const auto capacity = static_cast<tmsize_t>(tile.bytes.size());
  for (std::uint64_t top = 0; top < raster.height; top += tile.height) {
    for (std::uint64_t left = 0; left < raster.width; left += tile.width) {
      if ((is_tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane),
                                          tile.bytes.data(), capacity)
                    : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane),
                                           tile.bytes.data(), capacity)) < 0) {
        image::skip_undecodable(image::Format::kTiff, "its pixel data is damaged");
      }
      // Tiles are a multiple of 16 pixels wide, and so start at a whole byte.
      const std::uint64_t start = left * pixel_bits / 8;
      for (std::uint64_t y = 0; y < std::min(tile.height, raster.height - top); ++y) {
        std::copy_n(tile.row(y), std::min(tile.row_bytes, raster.row_bytes - start),
                    raster.row(top + y) + start);
      }
    }
  }
  return raster;
}

void copy_sample_tags(TIFF* from, TIFF* to) {
  for (const std::uint32_t tag :
       {TIFFTAG_BITSPERSAMPLE, TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_SAMPLEFORMAT, TIFFTAG_PHOTOMETRIC,
        TIFFTAG_PLANARCONFIG}) {
    TIFFSetField(to, tag, tag_of<std::uint16_t>(from, tag));
  }
  std::uint16_t* red = nullptr;
  std::uint16_t* green = nullptr;
  if (std::uint16_t* blue = nullptr;
      TIFFGetField(from, TIFFTAG_COLORMAP, &red, &green, &blue) == 1) {
    TIFFSetField(to, TIFFTAG_COLORMAP, red, green, blue);
  }
  std::uint16_t count = 0;
  if (std::uint16_t* kinds = nullptr;
      TIFFGetField(from, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1) {
    TIFFSetField(to, TIFFTAG_EXTRASAMPLES, count, kinds);
  }
  const bool is_plain = tag_of<std::uint16_t>(from, TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
  TIFFSetField(to, TIFFTAG_COMPRESSION, is_plain ? COMPRESSION_NONE : COMPRESSION_ADOBE_DEFLATE);
}

}  // namespace

std::string resize_tiff_mask(image::Bytes file, const Target& target) {
  const MemoryTiff stored(image::as_text(file));
  if (tag_of<std::uint16_t>(stored.get(), TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
    throw Skip("it is a mask in a YCbCr TIFF, whose pixels share their values; save it as a PNG");
  }
  if (TIFFLastDirectory(stored.get()) == 0) {
    throw Skip("it is a mask of several pages, and only the first could be kept");
  }
  const MemoryTiff made;
  copy_sample_tags(stored.get(), made.get());
  TIFFSetField(made.get(), TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(target.width));
  TIFFSetField(made.get(), TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(target.height));
  TIFFSetField(made.get(), TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(target.height));

  const auto samples = tag_of<std::uint16_t>(stored.get(), TIFFTAG_SAMPLESPERPIXEL);
  const std::uint16_t planes =
      tag_of<std::uint16_t>(stored.get(), TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples
                                                                                         : 1;
  const std::uint64_t bits =
      std::uint64_t{tag_of<std::uint16_t>(stored.get(), TIFFTAG_BITSPERSAMPLE)} * samples / planes;
  for (std::uint16_t plane = 0; plane < planes; ++plane) {
    Raster small = nearest_neighbours(read_plane(stored.get(), plane, bits), target);
    if (TIFFWriteEncodedStrip(made.get(), plane, small.bytes.data(), std::ssize(small.bytes)) < 0) {
      throw Skip("cannot encode it as TIFF");
    }
  }
  return made.content();
}

}  // namespace funnel::prepare
