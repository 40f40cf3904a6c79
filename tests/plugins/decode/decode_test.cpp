#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "plugins/decode/sample_files.hpp"
#include "support/files.hpp"
#include "support/test_images.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_SIMD  // GCC cannot compile those intrinsics unoptimised after a precompiled header
#include <stb_image.h>

namespace funnel::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::HasSubstr;
using testing::StartsWith;

// What JPEG at quality 100 may change in a smooth picture.
constexpr int kJpegLoss = 4;

constexpr JpegLayout kScanLayouts[] = {{},
                                       {.restart_interval = 1},
                                       {.progressive = true},
                                       {.restart_interval = 5, .progressive = true}};

std::string content_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Data decoded_by_stb(const fs::path& path) {
  int width = 0;
  int height = 0;
  stbi_uc* rgb = stbi_load(path.c_str(), &width, &height, nullptr, 3);
  Data image = Data::image(height, width, {rgb, rgb + std::ptrdiff_t{3} * width * height});
  stbi_image_free(rgb);
  return image;
}

Data turned_clockwise(const Data& image) {
  return paint(width_of(image), height_of(image),
               [&](int y, int x) { return pixel(image, height_of(image) - 1 - x, y); });
}

// As EXIF defines each orientation: mirror or not, then turn clockwise.
Data made_upright(Data image, int orientation) {
  const std::map<int, std::pair<bool, int>> steps{{1, {false, 0}}, {2, {true, 0}}, {3, {false, 2}},
                                                  {4, {true, 2}},  {5, {true, 3}}, {6, {false, 1}},
                                                  {7, {true, 1}},  {8, {false, 3}}};
  const auto [mirror, turns] = steps.at(orientation);
  image = mirror ? mirrored(image) : image;
  for (int turn = 0; turn < turns; ++turn) {
    image = turned_clockwise(image);
  }
  return image;
}

std::string with_exif(const std::string& jpeg, const std::string& exif) {
  return with_jpeg_segment(jpeg, '\xE1', "Exif\0\0"s + exif);
}

std::map<std::string, std::string> lossless_files(const Data& image) {
  return {{"PNG", PngFile::of(image).bytes()},
          {"WebP", webp_file(image)},
          {"BMP", bmp_file(image)},
          {"TIFF", TiffFile::of(image).bytes()}};
}

std::map<std::string, std::string> files_of_every_format(const Data& image) {
  auto files = lossless_files(image);
  files["JPEG"] = jpeg_file(image);
  return files;
}

// The parameter is the back end.
class Decode : public testing::TestWithParam<std::string> {
 protected:
  static std::string plugin() { return "decode." + GetParam(); }

  Outcome run(const std::string& file) { return stage_.run(Data::encoded(file)); }

  Data decode(const std::string& file) {
    const Outcome outcome = run(file);
    EXPECT_FALSE(outcome.skipped) << *outcome.skipped;
    return outcome.output;
  }

  std::string skip_reason(const std::string& file) { return run(file).skipped.value_or("decoded"); }

  static Data decode_scaled(const std::string& file, int image_size) {
    StageFixture scaled(plugin(), {.params = {{"scaled", "true"}}, .image_size = image_size});
    return scaled.run(Data::encoded(file)).output;
  }

  StageFixture stage_{plugin(), {.image_size = 8}};
};

INSTANTIATE_TEST_SUITE_P(Backends, Decode, testing::Values(DECODE_BACKENDS),
                         [](const auto& test) { return test.param; });

TEST_P(Decode, NamesItsLibrary) {
  EXPECT_THAT(stage_.facts().at("library"),
              testing::MatchesRegex("(OpenCV|libjpeg-turbo) [0-9]+\\.[0-9]+\\..+"));
}

TEST_P(Decode, ReadsLosslessFormatsExactly) {
  // The single pixel has the colour with which the OpenCV back end marks an unwritten output.
  for (const Data& image : {noise_image(19, 37), flat_image(1, 1, {0x9B, 0x02, 0xFD})}) {
    for (const auto& [format, file] : lossless_files(image)) {
      EXPECT_EQ(largest_difference(decode(file), image), 0) << format;
    }
    for (const TiffKind kind : {TiffKind::kBigEndian, TiffKind::kBigTiff}) {
      EXPECT_EQ(largest_difference(decode(TiffFile::of(image, 1, kind).bytes()), image), 0);
    }
  }
}

TEST_P(Decode, ReadsLossyFormatsClosely) {
  const Data image = gradient_image(75, 101);
  EXPECT_LE(largest_difference(decode(jpeg_file(image)), image), kJpegLoss);
  EXPECT_LE(largest_difference(decode(lossy_webp_file(image)), image), 8);
}

TEST_P(Decode, ReadsABmpWhoseTopRowComesFirst) {
  const Data image = noise_image(3, 5);
  const std::string file = bmp_file(image).replace(22, 4, little_endian(-3, 4));
  EXPECT_EQ(largest_difference(decode(file), made_upright(image, 4)), 0);
}

TEST_P(Decode, ReadsEveryLayoutOfBmp) {
  const std::vector<std::uint8_t> expected{1, 2, 3, 4, 5, 6};
  const auto palette = [](std::size_t colours) {
    std::vector<std::string> all(colours, "\3\2\1");
    all.back() = "\6\5\4";
    return all;
  };
  for (const int header : {12, 40, 52, 56, 108, 124}) {
    for (const int gap : {0, 2, 1024}) {
      std::vector<BmpRow> files{{2, 24, "\3\2\1\6\5\4", header},
                                {2, 8, "\0\xFF"s, header, palette(256)},
                                {2, 4, "\x0F", header, palette(16)},
                                {2, 1, {0b0100'0000}, header, palette(2)}};
      if (header > 12) {
        files.push_back({2, 8, "\0\2"s, header, palette(3)});
        const std::string masks =
            little_endian(0xFF0000, 4) + little_endian(0xFF00, 4) + little_endian(0xFF, 4);
        files.push_back({2, 32, "\3\2\1\0\6\5\4\0"s, header, {}, masks});
      }
      for (BmpRow& file : files) {
        file.gap = gap;
        EXPECT_EQ(decode(file.bytes()).bytes, expected)
            << file.bits << " bits, header " << header << ", gap " << gap;
      }
    }
  }
}

TEST_P(Decode, GivesBlackPastTheEndOfABmpsPalette) {
  const BmpRow file{2, 8, "\0\x80"s, 40, {"\3\2\1"}};
  EXPECT_EQ(decode(file.bytes()).bytes, (std::vector<std::uint8_t>{1, 2, 3, 0, 0, 0}));
}

TEST_P(Decode, ReadsEveryKindOfJpeg) {
  const auto error = [&](JpegKind kind, const std::vector<std::uint8_t>& samples, Rgb expected) {
    return largest_difference(decode(flat_jpeg_file(kind, samples)), flat_image(32, 32, expected));
  };
  EXPECT_EQ(error(JpegKind::kGrey, {77}, {77, 77, 77}), 0);
  EXPECT_LE(error(JpegKind::kProgressive, {200, 90, 30}, {200, 90, 30}), 1);
  // No cyan, 60% magenta, 80% yellow and 20% black.
  EXPECT_LE(error(JpegKind::kCmyk, {255, 102, 51, 204}, {204, 82, 41}), 1);
  EXPECT_LE(error(JpegKind::kYcck, {255, 102, 51, 204}, {204, 82, 41}), 2);
}

TEST_P(Decode, ExpandsGreyAndPalettesAndDropsAlpha) {
  const auto rgb = [&](const PngFile& png) { return decode(png.bytes()).bytes; };
  using Pixels = std::vector<std::uint8_t>;
  EXPECT_EQ(rgb({2, 1, 2, PngColour::kGrey, {0b0111'0000}}), (Pixels{85, 85, 85, 255, 255, 255}));
  EXPECT_EQ(rgb({1, 1, 8, PngColour::kGreyAlpha, {90, 0}}), (Pixels{90, 90, 90}));
  EXPECT_EQ(rgb({2, 1, 8, PngColour::kRgba, {1, 2, 3, 0, 200, 100, 50, 128}}),
            (Pixels{1, 2, 3, 200, 100, 50}));
  EXPECT_EQ(
      rgb({2, 1, 8, PngColour::kPalette, {1, 0}, {{"PLTE", "\1\2\3\4\5\6"}, {"tRNS", "\0"s}}}),
      (Pixels{4, 5, 6, 1, 2, 3}));
}

TEST_P(Decode, DropsATiffsAlpha) {
  for (const TiffKind order : {TiffKind::kLittleEndian, TiffKind::kBigEndian}) {
    const TiffFile tiff{1, 1, {200, 100, 50, 64}, 4, 8, 1, order};
    EXPECT_EQ(pixel(decode(tiff.bytes()), 0, 0), (Rgb{200, 100, 50}));
  }
}

TEST_P(Decode, SkipsATiffThatRgbCannotStandFor) {
  const auto reason = [&](int channels, int bits, const TiffTags& tags) {
    TiffFile tiff{.width = 1, .height = 1, .channels = channels, .bits = bits, .other_tags = tags};
    tiff.samples.resize(channels * bits / 8);
    return skip_reason(tiff.bytes());
  };
  for (const int bits : {8, 16}) {
    EXPECT_THAT(reason(1, bits, {{kTiffSampleFormat, {2}}}), HasSubstr("signed"));
    EXPECT_EQ(reason(1, bits, {{kTiffSampleFormat, {1}}}), "decoded");
    EXPECT_THAT(reason(2, bits, {{kTiffExtraSamples, {0}}}), HasSubstr("bands"));
    EXPECT_THAT(reason(3, bits, {{kTiffPhotometric, {1}}}), HasSubstr("bands"));
    EXPECT_THAT(reason(3, bits, {{kTiffPhotometric, {1}}, {kTiffExtraSamples, {2, 0}}}),
                HasSubstr("bands"));
    EXPECT_THAT(reason(13, bits, {}), HasSubstr("bands"));
  }
  EXPECT_THAT(reason(1, 16, {{kTiffSampleFormat, {3}}}), HasSubstr("floating-point"));
  EXPECT_THAT(reason(2, 8, {{kTiffPhotometric, {0}}, {kTiffPlanes, {2}}}), HasSubstr("invert"));
  EXPECT_THAT(reason(5, 16, {{kTiffExtraSamples, {0, 0}}}), HasSubstr("bands"));
  EXPECT_THAT(reason(5, 8, {{kTiffPhotometric, {5}}, {kTiffExtraSamples, {0}}}),
              HasSubstr("bands"));
}

TEST_P(Decode, DropsTheSamplesAfterATiffsRgb) {
  for (const std::vector<std::uint64_t>& kinds :
       {std::vector<std::uint64_t>{0}, {0, 0}, {2, 0, 0}}) {
    TiffFile tiff{1, 1, {200, 100, 50}, 3 + static_cast<int>(kinds.size())};
    tiff.samples.resize(tiff.channels, 64);
    tiff.other_tags = {{kTiffExtraSamples, kinds}};
    if (GetParam() == "opencv" && tiff.channels > 4) {
      EXPECT_THAT(skip_reason(tiff.bytes()), StartsWith("cannot decode this TIFF"));
    } else {
      EXPECT_EQ(pixel(decode(tiff.bytes()), 0, 0), (Rgb{200, 100, 50})) << tiff.channels;
    }
  }
}

TEST_P(Decode, ReadsTiffTilesThatTheEdgesCut) {
  const Data colour = noise_image(37, 75);
  const Data grey = paint(37, 75, [&](int y, int x) {
    const int level = pixel(colour, y, x)[0];
    return Rgb{level, level, level};
  });
  for (const int channels : {1, 2, 3, 4}) {
    for (const int bits : {8, 16}) {
      for (const TiffKind kind : {TiffKind::kBigEndian, TiffKind::kBigTiff}) {
        TiffFile tiff{.width = 75,
                      .height = 37,
                      .channels = channels,
                      .bits = bits,
                      .kind = kind,
                      .tile = 32};
        for (std::size_t start = 0; start < colour.bytes.size(); start += 3) {
          for (int channel = 0; channel < channels; ++channel) {
            tiff.samples.insert(tiff.samples.end(), bits / 8, colour.bytes[start + channel % 3]);
          }
        }
        for (tiff.orientation = 1; tiff.orientation <= 8; ++tiff.orientation) {
          const Data expected = made_upright(channels < 3 ? grey : colour, tiff.orientation);
          EXPECT_EQ(largest_difference(decode(tiff.bytes()), expected), 0)
              << channels << " x " << bits << " bits, orientation " << tiff.orientation;
        }
      }
    }
  }
}

TEST_P(Decode, ReadsUncompressedTiffTilesOfAnySize) {
  const Data image = noise_image(37, 75);
  for (const int side : {16, 48}) {
    TiffFile tiff = TiffFile::of(image);
    tiff.tile = side;
    // Whether OpenCV reads them depends on its version and libtiff's.
    if (GetParam() != "opencv" || !run(tiff.bytes()).skipped) {
      EXPECT_EQ(largest_difference(decode(tiff.bytes()), image), 0) << side;
    }
  }
}

TEST_P(Decode, ReadsRunLengthBmps) {
  const auto file = [](int bits, const std::string& runs) {
    std::string head = "BM";
    for (const std::size_t field :
         std::initializer_list<std::size_t>{66 + runs.size(), 0, 66, 40, 5, 2, 1 + 0x10000U * bits,
                                            bits == 8 ? 1U : 2U, runs.size(), 0, 0, 3, 0}) {
      head += little_endian(field, 4);
    }
    return head + "\3\2\1\0\6\5\4\0\11\10\7\0"s + runs;
  };
  const Data expected = paint(2, 5, [](int y, int x) {
    const int index = (y == 0 ? "00222" : "11012")[x] - '0';
    return Rgb{3 * index + 1, 3 * index + 2, 3 * index + 3};
  });
  // From the bottom: a run, three pixels as they are, a new row, a jump, and a run.
  const std::string top_row = "\0\0\0\2\2\0\3"s;
  EXPECT_EQ(decode(file(8, "\2\1\0\3\0\1\2\0"s + top_row + "\2\0\1"s)).bytes, expected.bytes);
  EXPECT_EQ(decode(file(4, "\2\x11\0\3\x01\x20"s + top_row + "\x22\0\1"s)).bytes, expected.bytes);
  EXPECT_THAT(skip_reason(file(8, "\2\1"s)), StartsWith("cannot decode this BMP"));
}

TEST_P(Decode, ScalesSixteenBitSamples) {
  const Data greys = Data::image(1, 2, {0x10, 0x10, 0x10, 0xC0, 0xC0, 0xC0});
  const std::vector<std::uint8_t> samples{0x10, 0x20, 0xC0, 0xB0};
  EXPECT_EQ(decode(PngFile{2, 1, 16, PngColour::kGrey, samples}.bytes()).bytes, greys.bytes);
  EXPECT_EQ(decode(TiffFile{2, 1, samples, 1, 16, 1, TiffKind::kBigEndian}.bytes()).bytes,
            greys.bytes);
  const PngFile colour{1, 1, 16, PngColour::kRgb, {0xFF, 0xFF, 0x80, 0x70, 0x01, 0x00}};
  EXPECT_EQ(pixel(decode(colour.bytes()), 0, 0), (Rgb{0xFF, 0x80, 0x01}));
}

TEST_P(Decode, TurnsEveryOrientationUpright) {
  const Data stored = gradient_image(70, 90);
  for (int orientation = 1; orientation <= 8; ++orientation) {
    SCOPED_TRACE(orientation);
    const Data upright = made_upright(stored, orientation);
    for (const TiffKind order : {TiffKind::kLittleEndian, TiffKind::kBigEndian}) {
      const std::string jpeg = with_exif(jpeg_file(stored), exif_data(orientation, order));
      EXPECT_LE(largest_difference(decode(jpeg), upright), kJpegLoss);
    }
    PngFile png = PngFile::of(stored);
    png.chunks = {{"eXIf", exif_data(orientation)}};
    EXPECT_EQ(largest_difference(decode(png.bytes()), upright), 0);
    EXPECT_EQ(largest_difference(decode(webp_file(stored, exif_data(orientation))), upright), 0);
    EXPECT_EQ(largest_difference(decode(TiffFile::of(stored, orientation).bytes()), upright), 0);
  }
}

TEST_P(Decode, IgnoresDamagedExif) {
  const std::string jpeg = jpeg_file(gradient_image(10, 20));
  for (const std::string& exif : {exif_data(0), exif_data(9), exif_data(6).substr(0, 15), ""s}) {
    EXPECT_EQ(largest_difference(decode(with_exif(jpeg, exif)), decode(jpeg)), 0);
  }
}

TEST_P(Decode, ScaledTakesTheSmallestScaleThatCoversBothSides) {
  if (GetParam() == "native") {
    GTEST_SKIP() << "it keeps a margin, and goes by the picture";
  }
  const std::string jpeg = jpeg_file(gradient_image(100, 250));
  EXPECT_EQ(decode_scaled(jpeg, 13).shape(), (Shape{13, 32, 3}));
  EXPECT_EQ(decode_scaled(jpeg, 14).shape(), (Shape{25, 63, 3}));
  EXPECT_EQ(decode_scaled(jpeg, 50).shape(), (Shape{50, 125, 3}));
  EXPECT_EQ(decode_scaled(jpeg, 51).shape(), (Shape{100, 250, 3}));
  EXPECT_EQ(decode_scaled(jpeg, 500).shape(), (Shape{100, 250, 3}));
  EXPECT_EQ(decode_scaled(bmp_file(gradient_image(100, 250)), 13).shape(), (Shape{100, 250, 3}));
}

TEST_P(Decode, ScaledAveragesPixelsAndStaysUpright) {
  const Data image = gradient_image(64, 64);
  const std::string jpeg = with_exif(jpeg_file(image), exif_data(6));
  for (const int side : {8, 16, 32}) {
    const Data expected = turned_clockwise(reference_resize(image, side));
    const int asked = GetParam() == "native" ? side * 2 / 3 : side;
    EXPECT_LE(largest_difference(decode_scaled(jpeg, asked), expected), kJpegLoss) << side;
  }
}

TEST_P(Decode, AcceptsBytesAfterTheEnd) {
  auto files = files_of_every_format(noise_image(24, 40));
  files["progressive"] = flat_jpeg_file(JpegKind::kProgressive, {200, 90, 30});
  files["restarts"] = flat_jpeg_file(JpegKind::kRestarts, {200, 90, 30});
  const std::string second_picture = jpeg_file(noise_image(8, 8));  // as in a camera's MPO
  for (const auto& [format, file] : files) {
    for (const std::string& tail : {"\n"s, "\0\0\xFF"s, second_picture, second_picture + "x"}) {
      EXPECT_EQ(largest_difference(decode(file + tail), decode(file)), 0) << format;
    }
  }
}

TEST_P(Decode, AcceptsPaddingAfterAJpegsData) {
  testing::internal::CaptureStderr();
  for (const JpegLayout& layout : kScanLayouts) {
    const std::string jpeg = jpeg_file(noise_image(96, 128), layout);
    for (const std::string& padding :
         {"\0"s, std::string(3, '\0'), std::string(500, '\0'), std::string(40, '\xFF'),
          std::string(40, ' '), std::string(30, '\0') + "\xFF\xFF\0\0\xFF"s, "\x12\x34"s,
          "stray"s}) {
      EXPECT_EQ(decode(padded_jpeg(jpeg, padding)).bytes, decode(jpeg).bytes) << padding.size();
    }
  }
  const std::string printed = testing::internal::GetCapturedStderr();
  if (GetParam() != "opencv") {
    EXPECT_EQ(printed, "");
  }
}

TEST_P(Decode, SkipsAJpegWithDataLeftOver) {
  if (GetParam() == "opencv") {
    GTEST_SKIP() << "OpenCV does not report damage";
  }
  StageFixture scaled(plugin(), {.params = {{"scaled", "true"}}, .image_size = 8});
  for (const JpegLayout& layout : kScanLayouts) {
    const std::string jpeg = jpeg_file(noise_image(48, 64), layout);
    for (const std::size_t end : ends_of_jpeg_data(jpeg)) {
      for (const std::string& padding : {""s, std::string(100, '\0')}) {
        const std::string damaged =
            std::string(jpeg).insert(end, "the codes of a unit that has no place" + padding);
        EXPECT_THAT(skip_reason(damaged), HasSubstr("ends before its data does")) << end;
        EXPECT_TRUE(scaled.run(Data::encoded(damaged)).skipped) << end;
      }
    }
  }
}

TEST_P(Decode, SkipsWhatIsNoImage) {
  EXPECT_EQ(skip_reason(""), "empty file");
  for (const std::string& file : {"<html>404 Not Found</html>"s, "BMW,Audi,Volvo,Skoda\n"s, "\xFF"s,
                                  "RIFF\4\0\0\0WAVE"s, std::string(100, '\0')}) {
    EXPECT_THAT(skip_reason(file), StartsWith("not a JPEG, PNG"));
  }
}

TEST_P(Decode, SkipsAFileCutAnywhereAndPrintsNothing) {
  auto files = files_of_every_format(noise_image(8, 12));
  files["JPEG progressive"] = flat_jpeg_file(JpegKind::kProgressive, {200, 90, 30});
  // The thumbnail's end marker must not count as the picture's.
  files["JPEG thumbnail"] = with_exif(files["JPEG"], exif_data(1) + files["JPEG"]);
  testing::internal::CaptureStderr();
  for (const auto& [name, file] : files) {
    const std::string expected = "truncated " + name.substr(0, name.find(' '));
    for (std::size_t size = 18; size < file.size(); ++size) {
      EXPECT_THAT(skip_reason(file.substr(0, size)), StartsWith(expected)) << name << " " << size;
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_P(Decode, SkipsAJpegWhoseEndIsZeros) {
  std::string jpeg = jpeg_file(noise_image(32, 32));
  std::fill(jpeg.end() - 500, jpeg.end(), '\0');
  EXPECT_THAT(skip_reason(jpeg), StartsWith("truncated JPEG"));
}

TEST_P(Decode, TakesFiftyMegapixels) {
  constexpr std::size_t kRows = 5800;
  const PngFile black{8704, kRows, 1, PngColour::kGrey,
                      std::vector<std::uint8_t>(8704 / 8 * kRows)};
  EXPECT_EQ(decode(black.bytes()).shape(), (Shape{5800, 8704, 3}));
}

TEST_P(Decode, SkipsAnAbsurdOrMissingSize) {
  std::string jpeg = jpeg_file(noise_image(8, 8));
  const std::size_t frame = jpeg.find("\xFF\xC0");
  jpeg.replace(frame + 5, 4, big_endian(16'000, 2) + big_endian(16'001, 2));
  EXPECT_EQ(skip_reason(jpeg), "too large: 16001 x 16000 is over the limit of 256 megapixels");
  const std::string second_frame = jpeg_file(noise_image(8, 8)).substr(frame, 19);
  EXPECT_THAT(skip_reason(jpeg.substr(0, jpeg.size() - 2) + second_frame + "\xFF\xD9\n"),
              StartsWith("too large"));
  EXPECT_THAT(skip_reason(PngFile{~0U, ~0U, 8, PngColour::kRgb}.bytes()), StartsWith("too large"));
  EXPECT_THAT(skip_reason(TiffFile{60'000, 60'000, {0}}.bytes()), StartsWith("too large"));
  EXPECT_THAT(skip_reason(jpeg.replace(frame + 5, 2, big_endian(0, 2))), HasSubstr("no size"));
}

TEST_P(Decode, SkipsWhatItsLibraryRejectsAndCarriesOn) {
  const Data image = noise_image(16, 16);
  const std::string jpeg = jpeg_file(image);
  const Data expected = decode(jpeg);
  std::string no_channels = jpeg;
  no_channels[jpeg.find("\xFF\xC0") + 9] = 0;
  EXPECT_THAT(skip_reason(no_channels), StartsWith("cannot decode this JPEG"));
  std::string twelve_bits = jpeg;
  twelve_bits[jpeg.find("\xFF\xC0") + 4] = 12;
  EXPECT_THAT(skip_reason(twelve_bits), HasSubstr("12 bits"));
  for (const std::size_t place : {29, 60}) {  // the header's checksum, and the pixels
    std::string png = PngFile::of(image).bytes();
    png[place] ^= 1;
    EXPECT_THAT(skip_reason(png), StartsWith("cannot decode this PNG"));
  }
  EXPECT_EQ(largest_difference(decode(jpeg), expected), 0);
}

TEST_P(Decode, RandomDamageNeverFailsTheStage) {
  std::mt19937 random(1);
  testing::internal::CaptureStderr();
  for (const auto& [format, file] : files_of_every_format(gradient_image(6, 7))) {
    int skipped = 0;
    for (int trial = 0; trial < 200; ++trial) {
      std::string damaged = file;
      damaged[random() % file.size()] = static_cast<char>(random());
      EXPECT_NO_THROW(skipped += run(damaged).skipped ? 1 : 0) << format << " " << trial;
    }
    EXPECT_GT(skipped, 0) << format;
  }
  const std::string printed = testing::internal::GetCapturedStderr();
  if (GetParam() != "opencv") {
    EXPECT_EQ(printed, "");
  }
}

class DecodeTestData : public Decode {
 protected:
  void SetUp() override {
    const auto found = test_data("formats");
    if (!found) {
      GTEST_SKIP() << "FUNNEL_TEST_DATA has no formats";
    }
    folder_ = *found;
  }

  Data decode_file(const fs::path& name) { return decode(content_of(folder_ / name)); }

  fs::path folder_;
};

INSTANTIATE_TEST_SUITE_P(Backends, DecodeTestData, testing::Values(DECODE_BACKENDS),
                         [](const auto& test) { return test.param; });

TEST_P(DecodeTestData, PngSuiteMatchesAnotherDecoder) {
  int compared = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / "png")) {
    const fs::path& path = entry.path();
    if (path.extension() == ".png") {
      EXPECT_EQ(largest_difference(decode(content_of(path)), decoded_by_stb(path)), 0) << path;
      ++compared;
    }
  }
  EXPECT_GT(compared, 0);
}

TEST_P(DecodeTestData, JpegsMatchAnotherDecoder) {
  constexpr int kLeeway = 8;  // JPEG leaves the enlarging of its colour planes to the decoder
  for (const char* name : {"jpeg/cymk.jpg", "jpeg/down_sampled_grayscale_prog.jpg", "jpeg/iptc.jpg",
                           "jpeg/progressive_cat.jpg", "jpeg/testorig.jpg"}) {
    EXPECT_LE(largest_difference(decode_file(name), decoded_by_stb(folder_ / name)), kLeeway)
        << name;
  }
  EXPECT_LE(largest_difference(decode_file("jpeg/portrait_2.jpg"),
                               mirrored(decoded_by_stb(folder_ / "jpeg/portrait_2.jpg"))),
            kLeeway);
}

TEST_P(DecodeTestData, EveryOrientationGivesTheSamePicture) {
  const Data upright = decoded_by_stb(folder_ / "exif/orientation_0.jpg");
  for (int orientation = 0; orientation <= 8; ++orientation) {
    const std::string name = "exif/orientation_" + std::to_string(orientation) + ".jpg";
    EXPECT_LE(largest_difference(decode_file(name), upright), 4) << name;
  }
}

#ifdef HAS_TURBOJPEG_BACKEND
TEST(DecodeTurboJpeg, SkipsACutJpegThatWasGivenAnEndMarker) {
  const std::string jpeg = jpeg_file(noise_image(32, 32));
  const Data cut = Data::encoded(jpeg.substr(0, jpeg.size() / 2) + "\xFF\xD9");
  EXPECT_THAT(StageFixture("decode.turbojpeg").run(cut).skipped,
              testing::Optional(HasSubstr("premature end")));
}

TEST(DecodeTurboJpeg, AcceptsStrayBytesBetweenSegments) {
  const Data image = gradient_image(32, 32);
  std::string jpeg = jpeg_file(image);
  jpeg.insert(jpeg.find("\xFF\xC0"), "stray");
  const Data output = StageFixture("decode.turbojpeg").run(Data::encoded(jpeg)).output;
  EXPECT_LE(largest_difference(output, image), kJpegLoss);
}

TEST(DecodeTurboJpeg, DoesNotLinkOpenCv) {
  const std::string library = content_of(plugin_path("decode.turbojpeg"));
  EXPECT_NE(library.find("libjpeg.so"), std::string::npos);
  EXPECT_EQ(library.find("libopencv"), std::string::npos);
}
#endif

}  // namespace
}  // namespace funnel::test
