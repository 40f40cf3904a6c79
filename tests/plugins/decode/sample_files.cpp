#include "plugins/decode/sample_files.hpp"

#include <webp/encode.h>
#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "support/test_images.hpp"

// It needs <cstdio> first.
#include <jpeglib.h>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <stb_image_write.h>

namespace funnel::test {
namespace {

void append_to_string(void* text, void* data, int size) {
  static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
}

std::string png_chunk(const std::string& type, const std::string& content) {
  const std::string checked = type + content;
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(checked.data()), checked.size());
  return big_endian(content.size(), 4) + checked + big_endian(checksum, 4);
}

std::string deflated(const std::vector<std::uint8_t>& plain) {
  uLongf size = compressBound(plain.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, plain.data(), plain.size());
  packed.resize(size);
  return packed;
}

std::string riff_chunk(const std::string& type, const std::string& content) {
  return type + little_endian(content.size(), 4) + content + std::string(content.size() % 2, '\0');
}

std::string take_webp(std::uint8_t* encoded, std::size_t size) {
  std::string file(encoded, encoded + size);
  WebPFree(encoded);
  return file;
}

// Every value has 16 bits. Those that do not fit in their entry follow the directory.
std::string tiff_head(const TiffTags& tags, TiffKind kind) {
  const bool big_tiff = kind == TiffKind::kBigTiff;
  const auto number = kind == TiffKind::kBigEndian ? big_endian : little_endian;
  const int word = big_tiff ? 8 : 4;
  std::string head = kind == TiffKind::kBigEndian ? "MM" : "II";
  head += big_tiff ? number(43, 2) + number(8, 4) + number(16, 8) : number(42, 2) + number(8, 4);
  head += number(tags.size(), big_tiff ? 8 : 2);
  const std::size_t end = head.size() + tags.size() * (4 + 2 * word) + word;
  std::string lists;
  for (const auto& [tag, values] : tags) {
    std::string field;
    for (const std::uint64_t value : values) {
      field += number(value, 2);
    }
    if (std::cmp_greater(field.size(), word)) {
      lists += std::exchange(field, number(end + lists.size(), word));
    }
    field.resize(word);
    head += number(tag, 2) + number(3, 2) + number(values.size(), word) + field;
  }
  return head + number(0, word) + lists;
}

// Row by row, and filled up with zeros.
std::string tiff_tiles(const TiffFile& tiff) {
  const std::size_t pixel_bytes = tiff.channels * tiff.bits / 8;
  std::string tiles;
  for (int top = 0; top < tiff.height; top += tiff.tile) {
    for (int left = 0; left < tiff.width; left += tiff.tile) {
      for (int y = top; y < top + tiff.tile; ++y) {
        const std::size_t end = tiles.size() + tiff.tile * pixel_bytes;
        if (y < tiff.height) {
          const std::uint8_t* row = &tiff.samples[(y * tiff.width + left) * pixel_bytes];
          tiles.append(row, row + std::min(tiff.tile, tiff.width - left) * pixel_bytes);
        }
        tiles.resize(end);
      }
    }
  }
  return tiles;
}

// The samples are grey, RGB or CMYK, by their number.
template <typename Adjust>
std::string by_libjpeg(std::vector<std::uint8_t> samples, int height, int width, Adjust adjust) {
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* encoded = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &encoded, &size);
  const std::size_t row_bytes = samples.size() / height;
  info.image_width = width;
  info.image_height = height;
  info.input_components = static_cast<int>(row_bytes / width);
  const J_COLOR_SPACE colour_input = info.input_components == 4 ? JCS_CMYK : JCS_RGB;
  info.in_color_space = info.input_components == 1 ? JCS_GRAYSCALE : colour_input;
  jpeg_set_defaults(&info);
  adjust(info);
  jpeg_start_compress(&info, TRUE);
  while (info.next_scanline < info.image_height) {
    JSAMPROW row = &samples[info.next_scanline * row_bytes];
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string file(encoded, encoded + size);
  std::free(encoded);
  return file;
}

}  // namespace

std::string little_endian(std::uint64_t value, int width) {
  std::string bytes;
  for (int i = 0; i < width; ++i) {
    bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

std::string big_endian(std::uint64_t value, int width) {
  const std::string bytes = little_endian(value, width);
  return {bytes.rbegin(), bytes.rend()};
}

std::string jpeg_file(const Data& image) {
  std::string file;
  stbi_write_jpg_to_func(append_to_string, &file, width_of(image), height_of(image), 3,
                         image.bytes.data(), 100);
  return file;
}

std::string with_jpeg_segment(const std::string& jpeg, char marker, const std::string& content) {
  return jpeg.substr(0, 2) + '\xFF' + marker + big_endian(content.size() + 2, 2) + content +
         jpeg.substr(2);
}

std::string flat_jpeg_file(JpegKind kind, const std::vector<std::uint8_t>& samples) {
  constexpr int kSide = 32;
  std::vector<std::uint8_t> pixels;
  for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
    pixels.insert(pixels.end(), samples.begin(), samples.end());
  }
  return by_libjpeg(pixels, kSide, kSide, [&](jpeg_compress_struct& info) {
    jpeg_set_quality(&info, 100, TRUE);
    if (kind == JpegKind::kYcck) {
      jpeg_set_colorspace(&info, JCS_YCCK);
    } else if (kind == JpegKind::kProgressive) {
      jpeg_simple_progression(&info);
    } else if (kind == JpegKind::kRestarts) {
      info.restart_interval = 1;
    }
  });
}

std::string jpeg_file(const Data& image, const JpegLayout& layout) {
  return by_libjpeg(image.bytes, height_of(image), width_of(image),
                    [&](jpeg_compress_struct& info) {
                      jpeg_set_colorspace(&info, layout.grey ? JCS_GRAYSCALE : JCS_YCbCr);
                      jpeg_set_quality(&info, layout.quality, TRUE);
                      info.comp_info[0].h_samp_factor = layout.luma_across;
                      info.comp_info[0].v_samp_factor = layout.luma_down;
                      info.restart_interval = layout.restart_interval;
                      info.optimize_coding = layout.own_codes ? TRUE : FALSE;
                      if (layout.progressive) {
                        jpeg_simple_progression(&info);
                      }
                    });
}

std::vector<std::size_t> ends_of_jpeg_data(const std::string& jpeg) {
  std::vector<std::size_t> ends;
  bool in_data = false;
  for (std::size_t place = jpeg.find("\xFF\xDA"); place != std::string::npos;
       place = jpeg.find('\xFF', place + 1)) {
    if (const auto marker = static_cast<std::uint8_t>(jpeg[place + 1]); marker != 0) {
      if (in_data) {
        ends.push_back(place);
      }
      in_data = marker == 0xDA || (marker >= 0xD0 && marker <= 0xD7);
    }
  }
  return ends;
}

std::string padded_jpeg(std::string jpeg, const std::string& padding) {
  const std::vector<std::size_t> ends = ends_of_jpeg_data(jpeg);
  for (std::size_t index = ends.size(); index-- > 0;) {
    jpeg.insert(ends[index], padding);
  }
  return jpeg;
}

PngFile PngFile::of(const Data& image) {
  return {static_cast<std::uint32_t>(width_of(image)), static_cast<std::uint32_t>(height_of(image)),
          8, PngColour::kRgb, image.bytes};
}

std::string PngFile::bytes() const {
  std::vector<std::uint8_t> rows;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (i % (samples.size() / height) == 0) {
      rows.push_back(0);  // no filter
    }
    rows.push_back(samples[i]);
  }
  std::string file = "\x89PNG\r\n\x1A\n";
  file += png_chunk("IHDR", big_endian(width, 4) + big_endian(height, 4) + big_endian(bits, 1) +
                                big_endian(static_cast<int>(colour), 1) + big_endian(0, 3));
  for (const auto& [type, content] : chunks) {
    file += png_chunk(type, content);
  }
  return file + png_chunk("IDAT", deflated(rows)) + png_chunk("IEND", "");
}

std::string webp_file(const Data& image, const std::string& exif) {
  std::uint8_t* encoded = nullptr;
  const std::size_t size = WebPEncodeLosslessRGB(image.bytes.data(), width_of(image),
                                                 height_of(image), width_of(image) * 3, &encoded);
  std::string simple = take_webp(encoded, size);
  if (exif.empty()) {
    return simple;
  }
  constexpr int kHasExif = 8;
  const std::string features = little_endian(kHasExif, 4) + little_endian(width_of(image) - 1, 3) +
                               little_endian(height_of(image) - 1, 3);
  return riff_chunk(
      "RIFF", "WEBP" + riff_chunk("VP8X", features) + simple.substr(12) + riff_chunk("EXIF", exif));
}

std::string lossy_webp_file(const Data& image) {
  std::uint8_t* encoded = nullptr;
  const std::size_t size = WebPEncodeRGB(image.bytes.data(), width_of(image), height_of(image),
                                         width_of(image) * 3, 100, &encoded);
  return take_webp(encoded, size);
}

std::string bmp_file(const Data& image) {
  std::string rows;
  for (int y = height_of(image) - 1; y >= 0; --y) {
    for (int x = 0; x < width_of(image); ++x) {
      const Rgb colour = pixel(image, y, x);
      rows.append(colour.rbegin(), colour.rend());
    }
    rows.resize((rows.size() + 3) / 4 * 4);
  }
  return "BM" + little_endian(54 + rows.size(), 8) + little_endian(54, 4) + little_endian(40, 4) +
         little_endian(width_of(image), 4) + little_endian(height_of(image), 4) +
         little_endian(1, 2) + little_endian(24, 2) + std::string(24, '\0') + rows;
}

std::string BmpRow::bytes() const {
  const bool os2 = header_bytes == 12;
  std::string head = little_endian(header_bytes, 4) + little_endian(width, os2 ? 2 : 4) +
                     little_endian(1, os2 ? 2 : 4) + little_endian(1, 2) + little_endian(bits, 2);
  if (!os2) {
    head += little_endian(masks.empty() ? 0 : 3, 4) + std::string(12, '\0') +
            little_endian(palette.size(), 8) + masks;
    head.resize(std::max<std::size_t>(head.size(), header_bytes));
  }
  for (const std::string& colour : palette) {
    head += colour + std::string(os2 ? 0 : 1, '\0');
  }
  head.append(gap, 'x');
  const std::string pixels = row + std::string((4 - row.size() % 4) % 4, '\0');
  return "BM" + little_endian(14 + head.size() + pixels.size(), 8) +
         little_endian(14 + head.size(), 4) + head + pixels;
}

TiffFile TiffFile::of(const Data& image, int orientation, TiffKind kind) {
  return {width_of(image), height_of(image), image.bytes, 3, 8, orientation, kind};
}

std::string TiffFile::bytes() const {
  const std::string pixels =
      tile > 0 ? tiff_tiles(*this) : std::string(samples.begin(), samples.end());
  const std::size_t block = tile > 0 ? tile * tile * channels * bits / 8 : pixels.size();
  const int offsets_tag = tile > 0 ? 324 : 273;
  TiffTags tags = other_tags;
  const auto add = [&tags](int tag, std::uint64_t value, std::size_t count = 1) {
    tags.try_emplace(tag, count, value);
  };
  add(256, width);
  add(257, height);
  add(258, bits);
  add(kTiffPhotometric, channels < 3 ? 1 : 2);  // grey or RGB
  add(274, orientation);
  add(277, channels);
  add(offsets_tag, 0, pixels.size() / block);
  add(tile > 0 ? 325 : 279, block, pixels.size() / block);
  if (tile > 0) {
    add(322, tile);
    add(323, tile);
  }
  if (channels == 2 || channels == 4) {
    add(kTiffExtraSamples, 2);  // alpha that is not multiplied in
  }
  std::size_t start = tiff_head(tags, kind).size();
  for (std::uint64_t& offset : tags[offsets_tag]) {
    offset = std::exchange(start, start + block);
  }
  return tiff_head(tags, kind) + pixels;
}

std::string exif_data(int orientation, TiffKind kind) {
  return tiff_head({{274, {static_cast<std::uint64_t>(orientation)}}}, kind);
}

}  // namespace funnel::test
