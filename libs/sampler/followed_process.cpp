#include "sampler/followed_process.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/clock.hpp"
#include "base/process_files.hpp"

namespace funnel::sampling {
namespace {

constexpr double kLongestRetrySeconds = 2;

}  // namespace

FollowedProcess::FollowedProcess(int pid)
    : pid_(pid),
      folder_("/proc/" + std::to_string(pid)),
      parent_(read_process_stat(folder_).value_or(ProcessStat{}).parent),
      seen_at_(wall_seconds()) {}

std::optional<ProcessSample> FollowedProcess::sample(RuntimeFinder& finder,
                                                     SamplerOutcome& outcome) {
  const double now = wall_seconds();
  const bool was_attached = python_ != nullptr;
  if (!was_attached && now >= retry_at_) {
    retry_at_ = now + std::min((now - seen_at_) / 4, kLongestRetrySeconds);
    attach(finder, outcome);
  }
  ProcessSample sample{.pid = pid_, .time = now, .seconds = now - seen_at_};
  if (!python_ || !python_->look(sample)) {
    python_.reset();
    return std::nullopt;
  }
  seen_at_ = now;
  // The first look only starts the clocks.
  return was_attached ? std::optional(std::move(sample)) : std::nullopt;
}

void FollowedProcess::attach(RuntimeFinder& finder, SamplerOutcome& outcome) {
  const std::optional<Runtime> runtime = finder.find(folder_);
  is_python_ = runtime.has_value();
  if (is_refused()) {
    // Once may be the middle of an exec.
    outcome.was_refused |= std::exchange(was_refused_, true);
    return;
  }
  was_refused_ = false;
  if (!runtime) {
    return;
  }
  const int minor = runtime->minor_version;
  const bool is_known = is_known_version(minor);
  ProcFile memory(folder_ + "/mem", 1);
  if (const auto layout = is_known ? read_layout(minor, memory, runtime->address) : std::nullopt) {
    python_ = std::make_unique<PythonProcess>(folder_, runtime->address, *layout);
  } else if (!is_known || is_published(memory, runtime->address)) {
    outcome.unknown_versions.insert(minor <= 6 ? "3.6 or older" : "3." + std::to_string(minor));
  }
}

bool FollowedProcess::is_refused() const {
  const int file = open((folder_ + "/mem").c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_denied = file < 0 && (errno == EACCES || errno == EPERM);
  const FileDescriptor closer(file);
  // A process that is ending has no memory, and denies it too.
  const auto stat = is_denied ? read_process_stat(folder_) : std::nullopt;
  if (!stat || stat->resident_bytes == 0) {
    return false;
  }
  // A script that is run by its first line gives the process its own name.
  const auto words = read_zero_separated(folder_ + "/cmdline");
  return is_python_ || stat->name.starts_with("python") ||
         (words && !words->empty() &&
          std::filesystem::path(words->front()).filename().string().starts_with("python"));
}

}  // namespace funnel::sampling
