#include "meter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string>

namespace funnel::python {

namespace {

using Text = std::array<char, 256>;

FileDescriptor open_in_proc(pid_t pid, const char* name) {
  return FileDescriptor(
      open(("/proc/" + std::to_string(pid) + name).c_str(), O_RDONLY | O_CLOEXEC));
}

// Empty where the kernel has no such file.
Text content_of(const FileDescriptor& file) {
  Text text{};
  return file.get() >= 0 && pread(file.get(), text.data(), text.size() - 1, 0) > 0 ? text : Text{};
}

std::int64_t number_after(const Text& text, const char* key) {
  const char* found = std::strstr(text.data(), key);
  return found == nullptr ? 0 : std::strtoll(found + std::strlen(key), nullptr, 10);
}

double seconds(std::int64_t nanoseconds) {
  return static_cast<double>(std::max<std::int64_t>(nanoseconds, 0)) * 1e-9;
}

}  // namespace

Meter::Meter(pid_t pid, Reads reads)
    : reads_(reads),
      schedstat_(open_in_proc(pid, "/schedstat")),
      io_(reads == Reads::ignored ? FileDescriptor() : open_in_proc(pid, "/io")) {}

void Meter::restart(std::int64_t cpu_ns) { last_ = read(cpu_ns); }

void Meter::report(const Call& call, std::int64_t cpu_ns, std::int64_t absent_ns) {
  const Totals before = std::exchange(last_, read(cpu_ns));
  const std::int64_t queued_ns = last_.queued_ns - before.queued_ns;
  call.add_cpu_time(seconds(last_.cpu_ns - before.cpu_ns));
  call.add_time_without_core(seconds(queued_ns), seconds(absent_ns - queued_ns));

  // A mapped file is fetched from storage without being read.
  const std::int64_t stored = last_.storage_bytes - before.storage_bytes;
  if (const std::int64_t bytes = std::max(last_.read_bytes - before.read_bytes, stored);
      bytes > 0) {
    call.add_counter(FUNNEL_COUNTER_BYTES, static_cast<double>(bytes));
    if (reads_ == Reads::counted) {
      call.add_counter(FUNNEL_COUNTER_STORAGE_BYTES, static_cast<double>(stored));
    }
  }
}

Meter::Totals Meter::read(std::int64_t cpu_ns) const {
  const Text io = content_of(io_);
  return {cpu_ns, number_after(content_of(schedstat_), " "), number_after(io, "rchar:"),
          number_after(io, "read_bytes:")};
}

}  // namespace funnel::python
