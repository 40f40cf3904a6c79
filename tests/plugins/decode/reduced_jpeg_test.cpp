// Funnel's own JPEG decoder, against libjpeg's coefficients and the inverse DCT as defined.
#include "image/reduced_jpeg/reduced_jpeg.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <optional>
#include <random>

#include "image/codecs/codecs.hpp"
#include "plugins/decode/sample_files.hpp"
#include "support/test_images.hpp"

// It needs <cstdio> first.
#include <jpeglib.h>

namespace funnel::test {
namespace {

using image::Instructions;

// The sum of those of the block's waves that the reduced block can show.
double defined_sample(jpeg_decompress_struct& info, jvirt_barray_ptr blocks, int index,
                      int reduction, int y, int x) {
  const jpeg_component_info& component = info.comp_info[index];
  const int width = 8 * info.max_h_samp_factor / component.h_samp_factor / reduction;
  const int height = 8 * info.max_v_samp_factor / component.v_samp_factor / reduction;
  const JCOEF* block = info.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info), blocks,
                                                    y / height, 1, FALSE)[0][x / width];
  const auto wave = [](int frequency, int point, int side) {
    return frequency == 0 ? std::sqrt(0.125)
                          : std::cos((point + 0.5) * frequency * std::numbers::pi / side) / 2;
  };
  double sum = 128;
  for (int v = 0; v < height; ++v) {
    const double down = wave(v, y % height, height);
    for (int u = 0; u < width; ++u) {
      sum += block[8 * v + u] * component.quant_table->quantval[8 * v + u] * down *
             wave(u, x % width, width);
    }
  }
  return std::clamp(sum, 0.0, 255.0);
}

Data defined_picture(const std::string& file, int reduction) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&info, TRUE);
  jvirt_barray_ptr* blocks = jpeg_read_coefficients(&info);
  const auto side = [&](int length) { return (length + reduction - 1) / reduction; };
  const auto level = [](double value) {
    return static_cast<int>(std::lround(std::clamp(value, 0.0, 255.0)));
  };
  Data picture = paint(side(static_cast<int>(info.image_height)),
                       side(static_cast<int>(info.image_width)), [&](int y, int x) {
                         std::array<double, 3> samples{0, 128, 128};
                         for (int index = 0; index < info.num_components; ++index) {
                           samples[index] =
                               defined_sample(info, blocks[index], index, reduction, y, x);
                         }
                         const double cb = samples[1] - 128;
                         const double cr = samples[2] - 128;
                         return Rgb{level(samples[0] + 1.402 * cr),
                                    level(samples[0] - 0.344136 * cb - 0.714136 * cr),
                                    level(samples[0] + 1.772 * cb)};
                       });
  jpeg_destroy_decompress(&info);
  return picture;
}

// Blocks that are empty, sparse and full, with small and with extreme values.
Data varied_image(int height, int width) {
  std::mt19937 random(2);
  return paint(height, width, [&](int y, int x) {
    const int contrast = std::array{0, 4, 30, 255, 4000}[(x / 16 + y / 8) % 5];
    const auto next = [&](int base) {
      return std::clamp(base + static_cast<int>(random() % (contrast + 1)) - contrast / 2, 0, 255);
    };
    return Rgb{next(x % 256), next(y * 5 % 256), next(128)};
  });
}

class ReducedJpeg : public testing::Test {
 protected:
  static image::DecodePlan plan_for(const Data& file, int reduction) {
    const image::ImageHeader header = image::inspect_image(file.bytes);
    const auto side = [&](std::uint64_t length) {
      return static_cast<int>((length + reduction - 1) / reduction);
    };
    return {header.format, reduction, side(header.width), side(header.height), image::kUpright};
  }

  // Nothing if the decoder leaves the file to a library. It is the same decoder each time, so
  // whatever one file leaves behind would show in the next.
  std::optional<Data> decode(const std::string& content, int reduction,
                             std::optional<image::Box> part = {}) {
    const Data file = Data::encoded(content);
    const image::DecodePlan plan = plan_for(file, reduction);
    const image::Box region = part.value_or(image::Box{0, 0, plan.width, plan.height});
    std::vector<std::uint8_t> rgb(std::size_t{3} * region.width * region.height);
    std::vector<std::uint8_t> portable_rgb = rgb;
    const auto decode_with = [&](image::ReducedJpegDecoder& decoder, std::span<std::uint8_t> into) {
      image::JpegHeaders headers;
      const bool sound =
          headers.read_first(file.bytes) && decoder.read(headers, {reduction}, region);
      if (sound) {
        decoder.write_rgb(region, into);
      }
      return sound;
    };
    const bool decoded = decode_with(best_, rgb);
    EXPECT_EQ(decode_with(portable_, portable_rgb), decoded);
    EXPECT_TRUE(!decoded || rgb == portable_rgb);
    return decoded ? std::optional(Data::image(region.height, region.width, rgb)) : std::nullopt;
  }

  static Data by_library(const std::string& content, int reduction) {
    const Data file = Data::encoded(content);
    const image::DecodePlan plan = plan_for(file, reduction);
    std::vector<std::uint8_t> rgb(plan.row_bytes() * plan.height);
    image::Decoder().decode(file.bytes, plan, rgb);
    return Data::image(plan.height, plan.width, rgb);
  }

  void expect_as_defined(const std::string& file, int reduction) {
    // The planes are rounded before the colours are.
    EXPECT_LE(largest_difference(decode(file, reduction).value_or(Data()),
                                 defined_picture(file, reduction)),
              2)
        << "at 1/" << reduction;
  }

  image::ReducedJpegDecoder best_;
  image::ReducedJpegDecoder portable_{Instructions::kPortable};
};

TEST_F(ReducedJpeg, EveryLayoutGivesTheDefinedPixels) {
  const Data image = varied_image(35, 277);  // more than one group of units, and ragged edges
  for (const JpegLayout& layout :
       std::initializer_list<JpegLayout>{{},
                                         {.luma_across = 1, .luma_down = 1, .quality = 100},
                                         {.luma_down = 1, .quality = 40, .own_codes = true},
                                         {.luma_across = 1, .restart_interval = 1},
                                         {.quality = 100, .restart_interval = 5, .own_codes = true},
                                         {.progressive = true},
                                         {.grey = true}}) {
    for (const int reduction : {2, 4, 8}) {
      expect_as_defined(jpeg_file(image, layout), reduction);
    }
  }
  expect_as_defined(jpeg_file(image, {.luma_across = 4, .luma_down = 1}), 4);
  expect_as_defined(jpeg_file(image), 2);
  expect_as_defined(jpeg_file(varied_image(1, 1), {}), 8);
}

TEST_F(ReducedJpeg, AtFullSizeItGivesTheLibrarysBytes) {
  std::mt19937 random(4);
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  for (int trial = 0; trial < 96; ++trial) {
    const JpegLayout layout{.luma_across = 1 + trial % 2,
                            .luma_down = 1 + trial / 2 % 2,
                            .quality = std::array{30, 90, 100}[below(3)],
                            .restart_interval = below(2) * below(6),
                            .own_codes = below(2) == 0,
                            .grey = below(8) == 0,
                            .progressive = trial / 4 % 2 == 0};
    const int height = 1 + below(40);
    const std::string file = jpeg_file(varied_image(height, 5 + below(170)), layout);
    ASSERT_EQ(decode(file, 1).value_or(Data()).bytes, by_library(file, 1).bytes) << trial;
  }
}

TEST_F(ReducedJpeg, ChromaThatIsFourPixelsWideIsRightAtHalfSize) {
  // The two decoders enlarge chroma differently, so the colours change slowly.
  const Data image = paint(48, 288, [](int y, int x) { return Rgb{x * 200 / 288, 4 * y, 90}; });
  const std::string content = jpeg_file(image, {.luma_across = 4, .luma_down = 1});
  EXPECT_LE(largest_difference(decode(content, 2).value(), by_library(content, 2)), 4);
}

TEST_F(ReducedJpeg, ARegionIsThatPartOfTheWhole) {
  std::mt19937 random(3);
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  for (const auto& [layout, reduction] : std::initializer_list<std::pair<JpegLayout, int>>{
           {{.luma_across = 1, .luma_down = 1}, 1},
           {{.grey = true}, 1},
           {{}, 1},
           {{.progressive = true}, 1},
           {{.restart_interval = 3, .progressive = true}, 2},
           {{}, 2},
           {{.restart_interval = 3}, 2},
           {{.luma_down = 1, .own_codes = true}, 4},
           {{}, 8}}) {
    const std::string file = jpeg_file(varied_image(75, 277), layout);
    const Data whole = decode(file, reduction).value();
    const image::DecodePlan plan = plan_for(Data::encoded(file), reduction);
    for (int trial = 0; trial < 25; ++trial) {
      image::Box box{below(plan.width), below(plan.height)};
      box.width = 1 + below(plan.width - box.left);
      box.height = 1 + below(plan.height - box.top);
      const Data expected = paint(box.height, box.width, [&](int y, int x) {
        const std::size_t at = (box.top + y) * plan.row_bytes() + std::size_t{3} * (box.left + x);
        return Rgb{whole.bytes[at], whole.bytes[at + 1], whole.bytes[at + 2]};
      });
      ASSERT_EQ(decode(file, reduction, box).value().bytes, expected.bytes) << trial;
    }
  }
}

TEST_F(ReducedJpeg, LeavesOtherKindsToTheLibrary) {
  // libjpeg smooths a picture whose last scan is missing.
  const std::string scans = jpeg_file(varied_image(16, 40), {.progressive = true});
  EXPECT_FALSE(decode(scans.substr(0, scans.rfind("\xFF\xC4")) + "\xFF\xD9", 1));
  EXPECT_FALSE(decode(flat_jpeg_file(JpegKind::kCmyk, {255, 102, 51, 204}), 2));
  EXPECT_FALSE(decode(jpeg_file(varied_image(16, 40), {.luma_across = 4}), 1));
  const std::string usual = jpeg_file(varied_image(16, 40), {});
  const std::string says_rgb("Adobe\0\x64\0\0\0\0\0", 12);
  EXPECT_FALSE(decode(with_jpeg_segment(usual, '\xEE', says_rgb), 2));
}

TEST_F(ReducedJpeg, AcceptsNoCutScan) {
  for (const int interval : {0, 1}) {
    const std::string file = jpeg_file(varied_image(16, 48), {.restart_interval = interval});
    for (std::size_t size = file.find("\xFF\xDA") + 14; size < file.size() - 3; ++size) {
      EXPECT_FALSE(decode(file.substr(0, size) + "\xFF\xD9", 4)) << size;
    }
  }
}

TEST_F(ReducedJpeg, AcceptsOnlyPaddingAfterTheLastUnitOfAnInterval) {
  for (const int interval : {0, 1}) {
    const std::string file = jpeg_file(varied_image(16, 48), {.restart_interval = interval});
    EXPECT_EQ(decode(padded_jpeg(file, std::string(20, '\0')), 4).value_or(Data()).bytes,
              decode(file, 4).value().bytes);
    for (const std::size_t end : ends_of_jpeg_data(file)) {
      EXPECT_FALSE(decode(std::string(file).insert(end, "x"), 4)) << end;
    }
  }
  std::string file = jpeg_file(varied_image(16, 16), {.restart_interval = 1});
  EXPECT_TRUE(decode(file.insert(file.size() - 2, "\xFF\xD0"), 4));
  EXPECT_FALSE(decode(file.insert(file.size() - 2, "x"), 4));
}

TEST_F(ReducedJpeg, AcceptsOnlyDamageThatTheLibraryAcceptsToo) {
  std::mt19937 random(1);
  int accepted = 0;
  int declined = 0;
  for (const JpegLayout& layout :
       std::initializer_list<JpegLayout>{{}, {.restart_interval = 2}, {.progressive = true}}) {
    const std::string file = jpeg_file(varied_image(24, 80), layout);
    for (int trial = 0; trial < 600; ++trial) {
      std::string damaged = file;
      damaged[random() % file.size()] = static_cast<char>(random());
      const int reduction = 1 << (trial % 4);
      std::optional<Data> picture;
      try {
        picture = decode(damaged, reduction);
      } catch (const Skip&) {
        continue;
      }
      ++(picture ? accepted : declined);
      if (picture) {
        const Data expected = by_library(damaged, reduction);
        EXPECT_TRUE(reduction > 1 || picture->bytes == expected.bytes) << trial;
      }
    }
  }
  EXPECT_GT(accepted, 100);
  EXPECT_GT(declined, 100);
}

TEST(JpegHeaders, ReachTheEndOnlyOfAFileWithAllOfItsMarkers) {
  const auto is_whole = [](const std::string& content) {
    const Data file = Data::encoded(content);
    image::JpegHeaders headers;
    return headers.read_first(file.bytes) && headers.read_to_end();
  };
  for (const bool progressive : {false, true}) {
    const std::string file =
        jpeg_file(varied_image(16, 80), {.restart_interval = 2, .progressive = progressive});
    EXPECT_TRUE(is_whole(file));
    for (std::size_t size = 0; size < file.size(); size += 7) {
      EXPECT_FALSE(is_whole(file.substr(0, size))) << size;
    }
    EXPECT_FALSE(is_whole(std::string(file).insert(file.size() - 9, "\xFF\xC9")));
  }
}

TEST(DecodeNative, ResizingGivesTheSquareOfTheWholePicture) {
  const StageOptions options{.params = {{"scaled", "true"}, {"resize", "true"}}, .image_size = 12};
  EXPECT_EQ(Data{make_stage_spec("decode.native", options).output}.shape(), (Shape{12, 12, 3}));
  // These sides leave an eighth of a pixel in the last row and column.
  const Data image = gradient_image(97, 129);
  const Data expected = StageFixture("resize.native", {.image_size = 12}).run(image).output;
  StageFixture decode("decode.native", options);
  EXPECT_LE(
      largest_difference(decode.run(Data::encoded(PngFile::of(image).bytes())).output, expected),
      1);
  const Outcome outcome = decode.run(Data::encoded(jpeg_file(image)));
  EXPECT_LE(largest_difference(outcome.output, expected), 3);
  EXPECT_TRUE(outcome.part_seconds.contains("resize"));
  const std::string exif = std::string("Exif\0\0", 6) + exif_data(2);
  const Data turned =
      decode.run(Data::encoded(with_jpeg_segment(jpeg_file(image), '\xE1', exif))).output;
  EXPECT_EQ(turned.bytes, mirrored(outcome.output).bytes);
}

TEST(DecodeNative, CropsAndFlipsAsAugmentDoesInEveryOrientation) {
  const Data image = gradient_image(150, 210);
  StageFixture whole("decode.native");
  StageFixture cropping(
      "decode.native",
      {.params = {{"scaled", "true"}, {"crop", "true"}, {"flip", "true"}}, .image_size = 32});
  StageFixture augment("augment.opencv",
                       {.params = {{"crop", "true"}, {"flip", "true"}}, .image_size = 32});
  std::vector<std::string> files{PngFile::of(image).bytes()};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    files.push_back(with_jpeg_segment(jpeg_file(image), '\xE1',
                                      std::string("Exif\0\0", 6) + exif_data(orientation)));
  }
  for (std::uint64_t seed = 0; seed < 8 * files.size(); ++seed) {
    const Data file = Data::encoded(files[seed % files.size()]);
    EXPECT_LE(largest_difference(cropping.run(file, seed).output,
                                 augment.run(whole.run(file).output, seed).output),
              6)
        << seed;
  }
}

}  // namespace
}  // namespace funnel::test
