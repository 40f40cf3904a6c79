#include <algorithm>

#include "funnel/cpp/context.hpp"
#include "prepare/formats.hpp"
#include "prepare/memory_tiff.hpp"

namespace funnel::prepare {

namespace {

template <typename Number>
Number tag_of(TIFF* tiff, std::uint32_t tag) {
  Number value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

Sample sample_of_tiff(TIFF* tiff) {
  const auto photometric = tag_of<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC);
  const auto bits = tag_of<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const auto format = tag_of<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  if (photometric > PHOTOMETRIC_RGB && photometric != PHOTOMETRIC_SEPARATED) {
    return Sample::kCode;
  }
  if (format == SAMPLEFORMAT_UINT && (bits == 8 || bits == 16)) {
    return bits == 8 ? Sample::kByte : Sample::kWord;
  }
  return format == SAMPLEFORMAT_IEEEFP && bits == 32 ? Sample::kFloat : Sample::kCode;
}

// A strip is read as a tile that is as wide as the picture.
Raster read_plane(TIFF* tiff, std::uint16_t plane, std::uint64_t pixel_bits) {
  Raster raster(tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
                tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH), pixel_bits, sample_of_tiff(tiff));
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

// Its pixels share their colours, and loaders give it as RGB.
Raster read_ycbcr(TIFF* tiff) {
  Raster rgb(tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
             tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH), 24, Sample::kByte);
  std::vector<std::uint32_t> pixels(rgb.width * rgb.height);
  if (TIFFReadRGBAImageOriented(tiff, rgb.width, rgb.height, pixels.data(),
                                tag_of<std::uint16_t>(tiff, TIFFTAG_ORIENTATION), 1) == 0) {
    image::skip_undecodable(image::Format::kTiff, "its pixel data is damaged");
  }
  std::uint8_t* target = rgb.bytes.data();
  for (const std::uint32_t pixel : pixels) {
    *target++ = TIFFGetR(pixel);
    *target++ = TIFFGetG(pixel);
    *target++ = TIFFGetB(pixel);
  }
  return rgb;
}

std::vector<Raster> read_planes(TIFF* tiff) {
  const auto samples = tag_of<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL);
  const std::uint16_t count =
      tag_of<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples : 1;
  const std::uint64_t bits =
      std::uint64_t{tag_of<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE)} * samples / count;
  std::vector<Raster> planes;
  planes.reserve(count);
  for (std::uint16_t plane = 0; plane < count; ++plane) {
    planes.push_back(read_plane(tiff, plane, bits));
  }
  return planes;
}

void copy_sample_tags(TIFF* from, TIFF* to) {
  for (const std::uint32_t tag :
       {TIFFTAG_BITSPERSAMPLE, TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_SAMPLEFORMAT, TIFFTAG_PHOTOMETRIC,
        TIFFTAG_PLANARCONFIG}) {
    TIFFSetField(to, tag, tag_of<std::uint16_t>(from, tag));
  }
  if (std::uint16_t orientation = 0; TIFFGetField(from, TIFFTAG_ORIENTATION, &orientation) == 1) {
    TIFFSetField(to, TIFFTAG_ORIENTATION, orientation);
  }
  std::uint32_t bytes = 0;
  if (void* xmp = nullptr; TIFFGetField(from, TIFFTAG_XMLPACKET, &bytes, &xmp) == 1) {
    TIFFSetField(to, TIFFTAG_XMLPACKET, bytes, xmp);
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

void resize_page(TIFF* from, TIFF* to, Shrinker& shrinker) {
  image::require_within_pixel_limit(tag_of<std::uint32_t>(from, TIFFTAG_IMAGEWIDTH),
                                    tag_of<std::uint32_t>(from, TIFFTAG_IMAGELENGTH));
  copy_sample_tags(from, to);
  std::vector<Raster> planes;
  if (tag_of<std::uint16_t>(from, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
    planes.push_back(shrinker.shrink(read_ycbcr(from), true));
    TIFFSetField(to, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
    TIFFSetField(to, TIFFTAG_SAMPLESPERPIXEL, 3);
    TIFFSetField(to, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  } else {
    planes = shrinker.shrink(read_planes(from));
  }
  TIFFSetField(to, TIFFTAG_IMAGEWIDTH, planes.front().size().width);
  TIFFSetField(to, TIFFTAG_IMAGELENGTH, planes.front().size().height);
  TIFFSetField(to, TIFFTAG_ROWSPERSTRIP, planes.front().size().height);
  bool is_written = true;
  for (std::uint32_t strip = 0; Raster & plane : planes) {
    is_written = is_written && TIFFWriteEncodedStrip(to, strip++, plane.bytes.data(),
                                                     std::ssize(plane.bytes)) > 0;
  }
  if (!is_written || TIFFWriteDirectory(to) == 0) {
    throw Skip("cannot encode it as TIFF");
  }
}

}  // namespace

std::string resize_tiff(image::Bytes file, Shrinker& shrinker) {
  const MemoryTiff stored(image::as_text(file));
  // Pillow's mode for 16 bits depends on the byte order.
  const MemoryTiff made("", TIFFIsBigEndian(stored.get()) != 0 ? "wb" : "wl");
  resize_page(stored.get(), made.get(), shrinker);
  while (TIFFLastDirectory(stored.get()) == 0) {
    if (TIFFReadDirectory(stored.get()) == 0) {
      image::skip_undecodable(image::Format::kTiff, "a later page is damaged");
    }
    resize_page(stored.get(), made.get(), shrinker);
  }
  return made.content();
}

}  // namespace funnel::prepare
