// Preloaded, it makes the storage under .jpg files slow in the ways that the environment says:
//   OPEN_DELAY_US                        each open waits this long
//   BURST_MB, BURST_MBPS, SUSTAINED_MBPS reads have the first speed until the credit is spent
//   SHARED_DEVICE                        opens take turns, in all processes that name this file
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdarg>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <thread>

namespace {

double setting(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::strtod(text, nullptr);
}

// Reads queue for one device, whatever thread they are on.
void wait_for_turn(double megabytes) {
  using Clock = std::chrono::steady_clock;
  static std::mutex mutex;
  static double spent = 0;
  static Clock::time_point free_at;
  std::unique_lock lock(mutex);
  spent += megabytes;
  const double speed = setting(spent < setting("BURST_MB") ? "BURST_MBPS" : "SUSTAINED_MBPS");
  if (speed > 0) {
    const std::chrono::duration<double> seconds(megabytes / speed);
    const auto until = free_at =
        std::max(free_at, Clock::now()) + std::chrono::duration_cast<Clock::duration>(seconds);
    lock.unlock();
    std::this_thread::sleep_until(until);
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" int slow_open(const char* path, int flags, ...) asm("open");
extern "C" int slow_open(const char* path, int flags, ...) {
  static const auto real = reinterpret_cast<decltype(&slow_open)>(dlsym(RTLD_NEXT, "open"));
  va_list arguments;
  va_start(arguments, flags);
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  if (std::string_view(path).ends_with(".jpg")) {
    const char* shared = std::getenv("SHARED_DEVICE");
    const int device = shared == nullptr ? -1 : real(shared, O_RDONLY | O_CLOEXEC);
    flock(device, LOCK_EX);
    std::this_thread::sleep_for(
        std::chrono::duration<double, std::micro>(setting("OPEN_DELAY_US")));
    close(device);
  }
  return real(path, flags, mode);
}

extern "C" ssize_t slow_pread(int fd, void* data, size_t bytes, off_t offset) asm("pread");
extern "C" ssize_t slow_pread(int fd, void* data, size_t bytes, off_t offset) {
  static const auto real = reinterpret_cast<decltype(&slow_pread)>(dlsym(RTLD_NEXT, "pread"));
  const ssize_t got = real(fd, data, bytes, offset);
  wait_for_turn(static_cast<double>(std::max<ssize_t>(got, 0)) / 1e6);
  return got;
}
#pragma GCC visibility pop
