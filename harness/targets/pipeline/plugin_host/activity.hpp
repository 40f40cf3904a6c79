// Which stage each thread is in, kept in memory that the watching process can read after a crash
// or during a hang.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace funnel {

// All zeros is an empty board.
struct ActivityBoard {
  using Text = std::array<std::atomic<char>, 128>;
  struct alignas(64) Slot {
    std::atomic<bool> taken;
    std::atomic<std::uint32_t> stage;  // 0 outside any stage
    std::atomic<std::uint32_t> calls;  // entries and exits
  };

  std::array<Text, 256> stage_names;
  std::atomic<std::uint32_t> stages_named;
  // The stage whose thread took a fatal signal or called exit.
  std::atomic<std::uint32_t> culprit;
  Text progress;
  // Here, so that they outlast a crash.
  std::atomic<std::uint64_t> requests;
  std::atomic<std::uint64_t> retries;
  std::atomic<std::uint64_t> bytes;
  // What the run had spent when this process began.
  std::atomic<std::uint64_t> earlier_requests;
  std::atomic<std::uint64_t> earlier_bytes;
  std::array<Slot, 4200> slots;
};

std::string read_text(const ActivityBoard::Text& text);

// Call before any stage is made. Without it, activity goes to a private board.
void use_activity_board(ActivityBoard& shared);

std::uint32_t activity_id(std::string_view stage_name);
void show_progress(std::string_view text);
const ActivityBoard& own_board();
void add_traffic(std::uint64_t requests, std::uint64_t retries, std::uint64_t bytes);

// Safe in a signal handler.
void blame_this_thread();

// Marks this thread as inside a stage.
class InStage {
 public:
  explicit InStage(std::uint32_t id);
  ~InStage();
  InStage(const InStage&) = delete;
  InStage& operator=(const InStage&) = delete;

 private:
  ActivityBoard::Slot* slot_;
  std::uint32_t outer_;
};

}  // namespace funnel
