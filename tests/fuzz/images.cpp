#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "dataset/datum.hpp"
#include "funnel/cpp/context.hpp"
#include "fuzz/targets.hpp"
#include "image/codecs/codecs.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/formats/image_header.hpp"
#include "image/reduced_jpeg/crop_decoder.hpp"
#include "support/stage_fixture.hpp"

namespace funnel::fuzz {
namespace {

// Small JPEG files are then reduced by 1, 2, 4 or 8, as their size allows.
constexpr std::size_t kSide = 3;

test::StageOptions scaled_decoding(const char* resize) {
  return {.params = {{"scaled", "true"}, {"resize", resize}}, .image_size = kSide};
}

// Funnel's own JPEG and BMP decoders and its resizer, and the libraries that it falls back on.
void decode(image::Bytes file, const image::ImageHeader& header) {
  static test::StageFixture plain("decode.native", scaled_decoding("false"));
  static test::StageFixture resizing("decode.native", scaled_decoding("true"));
  const bool resize = file.size() % 2 == 0;
  // A worker that had seen a larger image would have room for an overrun.
  test::Worker fresh(resize ? resizing.stage() : plain.stage());
  const test::Outcome outcome = fresh.run(test::Data::encoded(image::as_text(file)));
  const auto fits = [&](std::size_t reduction) {
    const std::size_t pixels = header.width * header.height / (reduction * reduction);
    return outcome.output.bytes.size() == 3 * (resize ? kSide * kSide : pixels);
  };
  require(outcome.skipped || fits(1) || fits(2) || fits(4) || fits(8),
          "a decoded image has the size that its header gives");
}

void decode_crop(image::Bytes file) {
  constexpr std::size_t kCropSide = 9;
  static test::StageFixture cropping("decode.native", {.params = {{"scaled", "true"},
                                                                  {"crop", "true"},
                                                                  {"crop_min_area", "0.001"},
                                                                  {"flip", "true"}},
                                                       .image_size = kCropSide});
  // A change to any byte gives another crop.
  const std::uint64_t seed = std::hash<std::string_view>()(image::as_text(file));
  const test::Outcome outcome =
      test::Worker(cropping.stage()).run(test::Data::encoded(image::as_text(file)), seed);
  require(outcome.skipped || outcome.output.bytes.size() == 3 * kCropSide * kCropSide,
          "a crop has the size that was asked for");
}

// Any geometry, as the transform's library takes it. Then the whole, against libjpeg.
void decode_for_transform(image::Bytes file, const image::ImageHeader& header) {
  image::JpegHeaders headers;
  if (!headers.read_first(file) || !headers.read_to_end()) {
    return;
  }
  std::minstd_rand random(std::hash<std::string_view>()(image::as_text(file)));
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  const auto box_within = [&](image::Size size) {
    const int left = below(size.width) * below(2);
    const int top = below(size.height) * below(2);
    return image::Box{left, top, size.width - left - below(size.width - left) * below(2),
                      size.height - top - below(size.height - top) * below(2)};
  };
  const image::Size whole{static_cast<int>(header.width), static_cast<int>(header.height)};
  const image::Size size{1 + below(1 << below(6)), 1 + below(1 << below(6))};
  const image::Geometry geometry{box_within(whole), size,
                                 box_within(size),  static_cast<image::Filter>(below(4)),
                                 below(2) == 0,     below(2) == 0};
  const auto decoder = std::make_unique<image::CropDecoder>();
  image::Resizer resizer;
  if (decoder->read(file, geometry, below(2) == 0, resizer)) {
    std::vector<std::uint8_t> planes(std::size_t{3} * geometry.window.width *
                                     geometry.window.height);
    resizer.resize(decoder->region(), {planes.data(), geometry.window.width, 1,
                                       static_cast<std::ptrdiff_t>(planes.size() / 3)});
  }
  if (decoder->read(file, {{0, 0, whole.width, whole.height}, whole}, false, resizer)) {
    std::vector<std::uint8_t> expected(whole.rgb_bytes());
    try {
      image::Decoder().decode(file, image::plan_reduced(header, 1), expected);
    } catch (const Skip&) {
      require(false, "libjpeg takes what Funnel's decoder takes");
    }
    require(std::equal(expected.begin(), expected.end(), decoder->region().first),
            "Funnel's decoder gives libjpeg's bytes");
  }
}

}  // namespace

bool try_images(std::string_view input) try {
  const disk::Datum datum =
      disk::parse_datum({reinterpret_cast<const std::uint8_t*>(input.data()), input.size()});
  std::vector<std::uint8_t> file(datum.file_bytes());
  datum.write_file(file);
  const image::ImageHeader header = image::inspect_image(file);
  require(header.width > 0 && header.height > 0, "an image has pixels");
  require(header.orientation >= 1 && header.orientation <= 8, "an orientation is one of EXIF's");
  require(datum.channels == 0 || (header.width == datum.width && header.height == datum.height),
          "raw pixels become a file of their own size");
  if (header.width * header.height <= 20'000) {  // more only take longer
    decode(file, header);
    decode_crop(file);
    decode_for_transform(file, header);
  }
  return true;
} catch (const Skip&) {
  return false;
}

}  // namespace funnel::fuzz
