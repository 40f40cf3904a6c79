#include <webp/decode.h>
#include <webp/encode.h>

#include <memory>

#include "funnel/cpp/context.hpp"
#include "prepare/formats.hpp"
#include "prepare/orientation.hpp"

namespace funnel::prepare {

namespace {

std::string encode_webp(const Raster& raster, bool is_lossless, int quality) {
  WebPConfig config;
  WebPPicture picture;
  if (WebPConfigInit(&config) == 0 || WebPPictureInit(&picture) == 0) {
    throw Skip("cannot encode it as WebP: libwebp is of another version");
  }
  const std::unique_ptr<WebPPicture, void (*)(WebPPicture*)> free_at_exit(&picture,
                                                                          WebPPictureFree);
  config.lossless = picture.use_argb = is_lossless ? 1 : 0;
  config.quality = is_lossless ? config.quality : static_cast<float>(quality);
  config.exact = 1;  // a loader that drops alpha sees the colours under it
  picture.width = raster.size().width;
  picture.height = raster.size().height;
  std::string made;
  picture.custom_ptr = &made;
  picture.writer = [](const std::uint8_t* bytes, std::size_t count, const WebPPicture* written) {
    static_cast<std::string*>(written->custom_ptr)->append(image::as_text({bytes, count}));
    return 1;
  };
  const auto import = raster.pixel_bits == 32 ? WebPPictureImportRGBA : WebPPictureImportRGB;
  if (import(&picture, raster.bytes.data(), static_cast<int>(raster.row_bytes)) == 0 ||
      WebPEncode(&config, &picture) == 0) {
    throw Skip("cannot encode it as WebP");
  }
  return made;
}

std::string little_endian(std::uint64_t number, std::size_t bytes) {
  std::string text;
  for (; text.size() < bytes; number >>= 8U) {
    text += static_cast<char>(number);
  }
  return text;
}

std::string riff_chunk(const char* type, const std::string& content) {
  return content.empty() ? ""
                         : type + little_endian(content.size(), 4) + content +
                               std::string(content.size() % 2, '\0');
}

// The chunk VP8X announces alpha and metadata. libwebp forgets alpha where all is opaque.
std::string with_metadata(const std::string& encoded, const Raster& raster,
                          const image::ImageHeader& header) {
  constexpr std::size_t kFirstChunk = 12;
  constexpr std::size_t kExtendedHeaderBytes = 18;
  const std::string exif = orientation_exif(header);
  const std::string xmp = orientation_xmp(header);
  const unsigned flags =
      (raster.pixel_bits == 32 ? 0x10U : 0U) | (exif.empty() ? 0U : 8U) | (xmp.empty() ? 0U : 4U);
  if (flags == 0) {
    return encoded;
  }
  const std::string_view type = std::string_view(encoded).substr(kFirstChunk, 4);
  std::string pixels = encoded.substr(kFirstChunk + (type == "VP8X" ? kExtendedHeaderBytes : 0));
  if (raster.pixel_bits == 32 && type == "VP8L") {
    pixels[12] |= 0x10;  // its own header's hint of alpha
  }
  const std::string extended = little_endian(flags, 4) + little_endian(raster.width - 1, 3) +
                               little_endian(raster.height - 1, 3);
  return riff_chunk("RIFF", "WEBP" + riff_chunk("VP8X", extended) + pixels +
                                riff_chunk("EXIF", exif) + riff_chunk("XMP ", xmp));
}

}  // namespace

std::string resize_webp(image::Bytes file, const image::ImageHeader& header, Shrinker& shrinker,
                        int quality) {
  constexpr int kLossless = 2;
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(file.data(), file.size(), &features) != VP8_STATUS_OK) {
    image::skip_undecodable(image::Format::kWebp, "its header is damaged");
  }
  const bool has_alpha = features.has_alpha != 0;
  Raster stored(header.width, header.height, has_alpha ? 32 : 24, Sample::kByte);
  if ((has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
          file.data(), file.size(), stored.bytes.data(), stored.bytes.size(),
          static_cast<int>(stored.row_bytes)) == nullptr) {
    image::skip_undecodable(image::Format::kWebp, "its compressed data is damaged");
  }
  const bool was_lossy = features.format != kLossless;
  const Raster small = shrinker.shrink(stored, was_lossy);
  return with_metadata(encode_webp(small, !was_lossy || shrinker.is_named_mask(), quality), small,
                       header);
}

}  // namespace funnel::prepare
