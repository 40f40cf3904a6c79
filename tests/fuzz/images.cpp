#include <cstdint>
#include <functional>
#include <vector>

#include "dataset/datum.hpp"
#include "funnel/cpp/context.hpp"
#include "fuzz/targets.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/formats/image_header.hpp"
#include "support/stage_fixture.hpp"

namespace funnel::fuzz {
namespace {

// Small JPEG files are then reduced by 1, 2, 4 or 8, as their size allows.
constexpr std::size_t kSide = 5;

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
  const image::DecodePlan plan = image::plan_decoding(header, kSide);
  const std::size_t bytes = resize ? 3 * kSide * kSide : plan.row_bytes() * plan.height;
  require(outcome.skipped || outcome.output.bytes.size() == bytes,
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
  }
  return true;
} catch (const Skip&) {
  return false;
}

}  // namespace funnel::fuzz
