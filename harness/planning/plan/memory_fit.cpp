#include "planning/plan/memory_fit.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/system_files.hpp"
#include "base/text.hpp"
#include "planning/plan/memory_need.hpp"

namespace funnel {

namespace {

struct ProcessLimit {
  int resource;
  const char* used_key;  // in /proc/self/status
  const char* name;
};

constexpr std::array<ProcessLimit, 2> kProcessLimits{
    {{RLIMIT_AS, "VmSize", " under ulimit -v"}, {RLIMIT_DATA, "VmData", " under ulimit -d"}}};

std::string megabytes(double bytes) { return with_commas(std::round(bytes / 1e6)) + " MB"; }

double worker_count(const PointSpec& point) {
  double workers = 0;
  for (const LaneSpec& lane : point.lanes) {
    workers += lane.workers;
  }
  return workers;
}

// A stack takes address space, but hardly any memory.
double stack_bytes() {
  pthread_attr_t attributes;
  std::size_t bytes = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return static_cast<double>(bytes);
}

std::string largest_part_text(const PointSpec& point, const MemoryNeed& need) {
  if (need.batches >= std::max(need.workers, need.queues)) {
    return fmt::format("Batches of {} take {}: lower batch_size, image_size or prefetch",
                       with_commas(point.environment.batch_size), megabytes(need.batches));
  }
  if (need.workers >= need.queues) {
    return fmt::format("{} take{} {}: lower threads, or use smaller images",
                       counted(worker_count(point), "worker"), worker_count(point) > 1 ? "" : "s",
                       megabytes(need.workers));
  }
  return fmt::format("The queues between lanes take {}: lower prefetch or threads",
                     megabytes(need.queues));
}

std::optional<Error> misfit_in(double available, const std::string& limit, const PointSpec& point,
                               const MemoryNeed& need) {
  if (need.total() <= available) {
    return std::nullopt;
  }
  return Error(ErrorKind::out_of_memory,
               fmt::format("too large for memory: it needs at least {}, and {} is available{}. {}.",
                           megabytes(need.total()), megabytes(std::max(available, 0.0)), limit,
                           largest_part_text(point, need)));
}

std::optional<Error> misfit(const PointSpec& point, MemoryNeed need, bool has_started) {
  if (const std::uint64_t available = point.environment.available_bytes; available > 0) {
    if (auto error = misfit_in(static_cast<double>(buffer_budget(available)), "", point, need)) {
      return error;
    }
  }
  need.workers += has_started ? 0 : worker_count(point) * stack_bytes();
  for (const ProcessLimit& limit : kProcessLimits) {
    rlimit set{};
    if (getrlimit(limit.resource, &set) != 0 || set.rlim_cur == RLIM_INFINITY) {
      continue;
    }
    const std::string status = has_started ? system_files::text_of("/proc/self/status") : "";
    const std::uint64_t used = system_files::number_of(status, limit.used_key).value_or(0) * 1024;
    const double available = static_cast<double>(set.rlim_cur) - static_cast<double>(used);
    const std::string taken = used == 0 ? ""
                                        : fmt::format(", after {} for libraries and {}",
                                                      megabytes(static_cast<double>(used)),
                                                      counted(worker_count(point), "thread"));
    if (auto error = misfit_in(available, limit.name + taken, point, need)) {
      return error;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Error> planned_misfit(const PointSpec& point) {
  return misfit(point, memory_need(point), false);
}

std::optional<Error> probed_misfit(const PointSpec& point,
                                   std::span<const std::uint64_t> seen_bytes) {
  return misfit(point, memory_need(point, seen_bytes), true);
}

}  // namespace funnel
