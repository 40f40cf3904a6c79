#include "targets/pipeline/plugin_host/activity.hpp"

#include <algorithm>
#include <csignal>
#include <mutex>
#include <vector>

namespace funnel {

namespace {

ActivityBoard private_board;
ActivityBoard* board = &private_board;

// Plain, so that it can be read in a signal handler and after exit has begun.
thread_local std::uint32_t current_stage = 0;

void write_text(ActivityBoard::Text& target, std::string_view text) {
  const std::size_t length = std::min(text.size(), target.size() - 1);
  std::copy_n(text.begin(), length, target.begin());
  target[length] = '\0';
}

// This thread's slot, and a stack on which to name the stage if it overflows its own.
class ThreadRecord {
 public:
  ThreadRecord() : slot_(&board->slots.back()) {
    for (ActivityBoard::Slot& slot : board->slots) {
      if (!slot.taken.exchange(true)) {
        slot_ = &slot;
        break;
      }
    }
    stack_t stack{};
    // A sanitizer brings its own.
    if (sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == SS_DISABLE) {
      constexpr std::size_t kStackBytes = 65536;
      signal_stack_.resize(kStackBytes);
      stack = {.ss_sp = signal_stack_.data(), .ss_flags = 0, .ss_size = kStackBytes};
      sigaltstack(&stack, nullptr);
    }
  }
  ~ThreadRecord() {
    if (!signal_stack_.empty()) {
      const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
      sigaltstack(&none, nullptr);
    }
    slot_->taken = false;
  }
  ThreadRecord(const ThreadRecord&) = delete;
  ThreadRecord& operator=(const ThreadRecord&) = delete;

  [[nodiscard]] ActivityBoard::Slot* slot() const { return slot_; }

 private:
  ActivityBoard::Slot* slot_;
  std::vector<char> signal_stack_;
};

// Leaving counts as a step too, so that the end of a long call is not followed by silence.
void enter(ActivityBoard::Slot& slot, std::uint32_t stage) {
  slot.calls.store(slot.calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  slot.stage.store(stage, std::memory_order_release);
}

ActivityBoard::Slot* this_threads_slot() {
  thread_local const ThreadRecord record;
  return record.slot();
}

}  // namespace

std::string read_text(const ActivityBoard::Text& text) {
  return {text.begin(), std::find(text.begin(), text.end(), '\0')};
}

void use_activity_board(ActivityBoard& shared) { board = &shared; }

std::uint32_t activity_id(std::string_view stage_name) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (std::uint32_t id = 1; id <= board->stages_named; ++id) {
    if (read_text(board->stage_names[id]) == stage_name) {
      return id;
    }
  }
  if (board->stages_named + 1 == board->stage_names.size()) {
    return 0;
  }
  const std::uint32_t id = ++board->stages_named;
  write_text(board->stage_names[id], stage_name);
  return id;
}

void show_progress(std::string_view text) {
  // A long call that keeps moving on, as listing a large dataset does, is not hung.
  if (text.substr(0, board->progress.size() - 1) != read_text(board->progress)) {
    enter(*this_threads_slot(), current_stage);
  }
  write_text(board->progress, text);
}

const ActivityBoard& own_board() { return *board; }

void add_traffic(std::uint64_t requests, std::uint64_t retries, std::uint64_t bytes) {
  board->requests += requests;
  board->retries += retries;
  board->bytes += bytes;
}

void blame_this_thread() {
  std::uint32_t nobody = 0;
  board->culprit.compare_exchange_strong(nobody, current_stage);
}

InStage::InStage(std::uint32_t id) : slot_(this_threads_slot()), outer_(current_stage) {
  current_stage = id;
  enter(*slot_, id);
}

InStage::~InStage() {
  current_stage = outer_;
  enter(*slot_, outer_);
}

}  // namespace funnel
