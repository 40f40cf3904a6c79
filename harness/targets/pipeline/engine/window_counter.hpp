// Counts a lane's completions in consecutive windows, while the work goes on.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

namespace funnel {

struct WindowPlan {
  // Before the first window opens.
  double ramp_seconds = 0;
  double seconds = 0;
  std::size_t windows = 1;
};

struct Window {
  // In items, also where batches were completed.
  double completions = 0;
  double seconds = 0;
};

// A window ends with the first lap that is completed after its time is up. A lap is as many
// completions as the lane has workers, so that workers who finish in bursts are counted exactly.
class WindowCounter {
 public:
  using Clock = double (*)();

  WindowCounter(const WindowPlan& plan, int workers, Clock clock);

  // For the workers. True for the completion that closes the last window.
  bool count(std::size_t items = 1);
  // Ends every wait, when a worker has failed.
  void abandon();
  [[nodiscard]] bool is_abandoned() const { return abandoned_; }
  // Whether the ramp is over, and the last window not yet.
  [[nodiscard]] bool is_open() const { return open_; }

  void wait_until_closed();
  // Keeps the last window open for the lap that is under way.
  void reopen();

  // Once the workers have stopped.
  [[nodiscard]] std::vector<Window> windows() const;

 private:
  struct Edge {
    std::uint64_t completions = 0;
    double time = 0;
    std::uint64_t items = 0;
  };

  [[nodiscard]] bool is_closed() const { return edges_.size() > plan_.windows; }

  WindowPlan plan_;
  std::uint64_t lap_;
  Clock clock_;
  double first_due_;
  std::atomic<double> due_;
  std::atomic<bool> open_ = false;
  alignas(64) std::atomic<std::uint64_t> completions_ = 0;
  // Beyond one for each completion, so that single items need only one counter.
  std::atomic<std::uint64_t> more_items_ = 0;
  std::mutex mutex_;
  std::condition_variable closed_;
  std::vector<Edge> edges_;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace funnel
