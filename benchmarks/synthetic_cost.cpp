// Compares the default synthetic photos with real ones of the same pixel size: the CPU time to
// decode them, and their file size. Prints both as synthetic / real.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

// After <cstdio>, which it needs but does not include.
#include <jpeglib.h>

#include "base/files.hpp"
#include "planning/synthetic/photos.hpp"

namespace {

namespace fs = std::filesystem;
using Photos = std::vector<std::string>;

constexpr int kRounds = 5;

Photos load_jpegs(const fs::path& folder) {
  Photos photos;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    auto content = entry.is_regular_file() ? funnel::read_file(entry.path()) : std::nullopt;
    if (content && content->starts_with("\xff\xd8\xff")) {
      photos.push_back(std::move(*content));
    }
  }
  if (photos.empty()) {
    throw std::runtime_error("no JPEG files in " + folder.string());
  }
  return photos;
}

double mean_bytes(const Photos& photos) {
  double total = 0;
  for (const std::string& photo : photos) {
    total += static_cast<double>(photo.size());
  }
  return total / static_cast<double>(photos.size());
}

double thread_cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) / 1e9);
}

// libjpeg reports a damaged file itself, and ends the program.
double seconds_to_decode(const std::string& photo) {
  const double start = thread_cpu_seconds();
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(photo.data()), photo.size());
  jpeg_read_header(&jpeg, TRUE);
  jpeg_start_decompress(&jpeg);
  std::vector<JSAMPLE> pixels(std::size_t{jpeg.output_width} * jpeg.output_components);
  JSAMPROW row = pixels.data();
  while (jpeg.output_scanline < jpeg.output_height) {
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_decompress(&jpeg);
  jpeg_destroy_decompress(&jpeg);
  return thread_cpu_seconds() - start;
}

// The sets take turns photo by photo, so that a drifting machine slows both alike.
double decode_ratio_of_one_round(const Photos& synthetic, const Photos& real) {
  double synthetic_mean = 0;
  double real_mean = 0;
  const auto add_turn = [](const Photos& photos, std::size_t turn, double& mean) {
    const double seconds = seconds_to_decode(photos[turn % photos.size()]);
    mean += turn < photos.size() ? seconds / static_cast<double>(photos.size()) : 0;
  };
  for (std::size_t turn = 0; turn < std::max(synthetic.size(), real.size()); ++turn) {
    add_turn(synthetic, turn, synthetic_mean);
    add_turn(real, turn, real_mean);
  }
  return synthetic_mean / real_mean;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: synthetic_cost REAL_FOLDER\n");
    return 2;
  }
  try {
    const Photos real = load_jpegs(argv[1]);
    const Photos synthetic = load_jpegs(funnel::ensure_synthetic_photos({}, 2, {}));
    std::array<double, kRounds> ratios{};
    for (double& ratio : ratios) {
      ratio = decode_ratio_of_one_round(synthetic, real);
    }
    std::sort(ratios.begin(), ratios.end());
    fmt::print("{{\"decode_ratio\": {:.3f}, \"size_ratio\": {:.3f}}}\n", ratios[kRounds / 2],
               mean_bytes(synthetic) / mean_bytes(real));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "synthetic_cost: {}\n", error.what());
    return 1;
  }
}
