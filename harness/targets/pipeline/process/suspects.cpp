#include "targets/pipeline/process/suspects.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/text.hpp"

namespace funnel {

Suspects::Suspects(const ActivityBoard& board, double now)
    : board_(&board), sightings_(board.slots.size(), {.since = now}) {}

void Suspects::look(double now) {
  for (std::size_t slot = 0; slot < sightings_.size(); ++slot) {
    const std::uint32_t calls = board_->slots[slot].calls;
    if (calls != sightings_[slot].calls) {
      sightings_[slot] = {calls, now};
    }
  }
}

std::optional<Error> Suspects::find_hang(double now, double timeout_seconds) const {
  std::uint32_t stage = 0;
  double oldest_call = now;
  double latest_call = 0;
  for (std::size_t slot = 0; slot < sightings_.size(); ++slot) {
    const double since = sightings_[slot].since;
    latest_call = std::max(latest_call, since);
    if (const std::uint32_t inside = board_->slots[slot].stage;
        inside != 0 && since < oldest_call && board_->slots[slot].calls == sightings_[slot].calls) {
      stage = inside;
      oldest_call = since;
    }
  }
  if (now - oldest_call > timeout_seconds) {
    return Error(ErrorKind::crashed,
                 fmt::format("hung: one call timed out after {:g} s. If it is only slow, raise "
                             "measure.timeout_seconds.",
                             timeout_seconds),
                 name_of(stage));
  }
  // Filling large buffers takes a while, and involves no stage.
  constexpr double kLongestSilence = 60;
  if (now - latest_call > timeout_seconds + kLongestSilence) {
    return Error(ErrorKind::crashed, "the process that runs the stages hung outside any of them");
  }
  return std::nullopt;
}

Error Suspects::explain_death(int status, bool oom_killer_ran) const {
  std::string what = fmt::format("ended the process with status {}", WEXITSTATUS(status));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    what = oom_killer_ran ? "was killed by the kernel for lack of memory" : "was killed (SIGKILL)";
  } else if (WIFSIGNALED(status)) {
    what = fmt::format("crashed: {} (signal {})", strsignal(WTERMSIG(status)), WTERMSIG(status));
  }
  if (board_->culprit != 0) {
    return {ErrorKind::crashed, what, name_of(board_->culprit)};
  }
  std::vector<std::string> running;
  for (const ActivityBoard::Slot& slot : board_->slots) {
    if (slot.stage != 0 && std::ranges::count(running, name_of(slot.stage)) == 0) {
      running.push_back(name_of(slot.stage));
    }
  }
  if (running.size() > 1) {
    return {ErrorKind::crashed, fmt::format("{}, while {} were running", what, listed(running))};
  }
  return {ErrorKind::crashed, what, running.empty() ? "" : running.front()};
}

std::string Suspects::name_of(std::uint32_t stage) const {
  return stage < board_->stage_names.size() ? read_text(board_->stage_names[stage]) : "";
}

}  // namespace funnel
