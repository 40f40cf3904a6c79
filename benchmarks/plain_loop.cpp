// The loop that one would write by hand to read, decode and resize a folder of images. It makes the
// same OpenCV calls as disk_read (warm), decode.opencv and resize, and uses nothing of Funnel, so
// the two rates differ by what the harness costs.
//
//   plain_loop FOLDER IMAGE_SIZE THREADS SECONDS      prints images per second
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <numeric>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

std::vector<std::string> shuffled_images(const std::filesystem::path& folder) {
  const std::set<std::string> extensions{".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    std::string extension = entry.path().extension();
    for (char& letter : extension) {
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    if (entry.is_regular_file() && extensions.contains(extension)) {
      files.push_back(entry.path());
    }
  }
  std::sort(files.begin(), files.end());
  std::shuffle(files.begin(), files.end(), std::mt19937(1));
  return files;
}

// One worker's buffers, reused from image to image, also where their sizes differ.
class Loader {
 public:
  explicit Loader(int image_size) : size_(image_size, image_size) {}

  void make_room(const cv::Size& largest) { pixels_.resize(std::size_t{3} * largest.area()); }

  // Gives the image's size, or an empty one. If that is known already, no memory is allocated.
  cv::Size load(const std::string& path, const cv::Size& known) {
    const ssize_t length = read_file(path);
    cv::Mat bgr = known.empty() ? cv::Mat() : cv::Mat(known, CV_8UC3, pixels_.data());
    if (length <= 0 ||
        cv::imdecode({file_.data(), static_cast<int>(length)}, cv::IMREAD_COLOR, &bgr).empty()) {
      return {};
    }
    cv::Mat rgb = bgr;  // with a second header, cvtColor works in place instead of copying
    cv::cvtColor(bgr, rgb, cv::COLOR_BGR2RGB);
    const bool shrinks = rgb.cols >= size_.width && rgb.rows >= size_.height;
    cv::resize(rgb, resized_, size_, 0, 0, shrinks ? cv::INTER_AREA : cv::INTER_LINEAR);
    return rgb.size();
  }

 private:
  ssize_t read_file(const std::string& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
      return -1;
    }
    ssize_t length = -1;
    if (struct stat status{}; fstat(descriptor, &status) == 0) {
      const auto size = static_cast<std::size_t>(status.st_size);
      file_.resize(std::max(file_.size(), size));
      length = read(descriptor, file_.data(), size);
    }
    close(descriptor);
    return length;
  }

  cv::Size size_;
  std::vector<unsigned char> file_;
  std::vector<unsigned char> pixels_;
  cv::Mat resized_;
};

double images_per_second(const std::vector<std::string>& files, int image_size, int threads,
                         double seconds) {
  std::atomic<std::size_t> next_warm_up = 0;
  std::atomic<std::size_t> next_timed = 0;
  std::vector<cv::Size> sizes(files.size());
  std::latch warmed_up(threads);
  std::latch ready(threads);
  // Each worker times itself, so that none is charged for waiting on another's last image.
  const auto work = [&](double& rate) {
    Loader loader(image_size);
    for (std::size_t index = next_warm_up++; index < files.size(); index = next_warm_up++) {
      sizes[index] = loader.load(files[index], {});
    }
    warmed_up.arrive_and_wait();
    loader.make_room(std::ranges::max(sizes, {}, &cv::Size::area));
    ready.arrive_and_wait();
    const Clock::time_point start = Clock::now();
    double loaded = 0;
    double elapsed = 0;
    while (elapsed < seconds) {
      const std::size_t index = next_timed++ % files.size();
      loaded += loader.load(files[index], sizes[index]).empty() ? 0 : 1;
      elapsed = std::chrono::duration<double>(Clock::now() - start).count();
    }
    rate = loaded / elapsed;
  };

  std::vector<double> rates(threads);
  std::vector<std::thread> workers;
  workers.reserve(rates.size());
  for (double& rate : rates) {
    workers.emplace_back(work, std::ref(rate));
  }
  for (std::thread& worker : workers) {
    worker.join();
  }
  return std::accumulate(rates.begin(), rates.end(), 0.0);
}

}  // namespace

int main(int argc, char** argv) {
  const int image_size = argc == 5 ? std::atoi(argv[2]) : 0;
  const int threads = argc == 5 ? std::atoi(argv[3]) : 0;
  const double seconds = argc == 5 ? std::atof(argv[4]) : 0;
  if (image_size <= 0 || threads <= 0 || !(seconds > 0)) {
    std::fputs("usage: plain_loop FOLDER IMAGE_SIZE THREADS SECONDS\n", stderr);
    return 2;
  }
  try {
    const std::vector<std::string> files = shuffled_images(argv[1]);
    if (files.empty()) {
      throw std::runtime_error(std::string("no images in ") + argv[1]);
    }
    cv::setNumThreads(1);
    std::printf("%.1f\n", images_per_second(files, image_size, threads, seconds));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plain_loop: %s\n", error.what());
    return 2;
  }
  return 0;
}
