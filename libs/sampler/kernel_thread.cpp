#include "sampler/kernel_thread.hpp"

#include <sys/syscall.h>

#include <cstdlib>
#include <utility>

#include "base/process_files.hpp"
#include "base/system_files.hpp"

namespace funnel::sampling {
namespace {

constexpr double kShareOfDescriptors = 0.25;

ThreadState state_in_call(const std::string& call) {
  if (call.starts_with("running")) {
    return ThreadState::running;
  }
  switch (std::strtol(call.c_str(), nullptr, 10)) {
    case SYS_futex:
      return ThreadState::on_lock;
    case SYS_wait4:
    case SYS_waitid:
      return ThreadState::on_child;
    default:
      return ThreadState::asleep;
  }
}

}  // namespace

KernelThread::KernelThread(const std::string& folder)
    : folder_(folder),
      schedstat_(folder + "/schedstat", kShareOfDescriptors),
      stat_(folder + "/stat", kShareOfDescriptors),
      syscall_(folder + "/syscall", kShareOfDescriptors) {
  const std::string status = system_files::text_of(folder + "/status");
  const std::string_view ids = system_files::value_of(status, "NSpid");
  const std::string_view source = ids.empty() ? folder : ids;
  inner_tid_ = static_cast<int>(
      system_files::to_number(source.substr(source.find_last_of("\t /") + 1)).value_or(0));
}

KernelThread::Change KernelThread::poll() {
  // Nanoseconds on a core, nanoseconds waiting for one, and turns.
  const std::string counters = schedstat_.text();
  if (!counters.empty() && counters != "0 0 0\n") {
    cpu_seconds_ = static_cast<double>(std::strtoull(counters.c_str(), nullptr, 10)) * 1e-9;
    return std::exchange(counters_, counters) == counters ? Change::none : Change::has_run;
  }
  const std::optional<ProcessStat> stat = read_process_stat(folder_);
  if (!stat) {
    return Change::gone;
  }
  // Ticks miss a short run.
  return std::exchange(cpu_seconds_, stat->cpu_seconds) == stat->cpu_seconds ? Change::unknown
                                                                             : Change::has_run;
}

void KernelThread::read_state(ThreadSample& sample) {
  const std::string stat = stat_.text();
  const std::size_t open = stat.find('(');
  const std::size_t close = stat.rfind(") ");
  sample.state = ThreadState::asleep;
  if (close == std::string::npos || open > close) {
    return;
  }
  sample.name = stat.substr(open + 1, close - open - 1);
  if (const char state = stat[close + 2]; state == 'S') {
    sample.state = state_in_call(syscall_.text());
  } else if (state == 'R' || state == 'D') {
    sample.state = state == 'R' ? ThreadState::running : ThreadState::in_io;
  }
}

}  // namespace funnel::sampling
