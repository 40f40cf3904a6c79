// A pipeline of known costs, written as plainly as possible and with nothing of Funnel. It runs
// without a pause, notes when each item or batch leaves, and prints the rates of eight equal parts
// of the run after its first quarter.
//
//   plain_pipeline SECONDS BATCH_SIZE MODEL_RATE LANE...
//
// A lane is WORKERS:STAGE[:STAGE...], and a stage is CPU_US,WAIT_US,LOCKED_US. A MODEL_RATE of 0
// means no model.
#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) / 1e9);
}

void spin(double seconds) {
  const double end = seconds > 0 ? cpu_seconds() + seconds : 0;
  while (seconds > 0) {
    // Mostly on the wall clock, which takes no system call.
    const auto look_again = Clock::now() + Seconds(seconds);
    while (Clock::now() < look_again) {
    }
    seconds = end - cpu_seconds();
  }
}

struct Stage {
  double cpu = 0;
  double wait = 0;
  double locked = 0;
  std::mutex lock;

  void run() {
    spin(cpu);
    std::this_thread::sleep_for(Seconds(wait));
    if (locked > 0) {
      const std::scoped_lock held(lock);
      spin(locked);
    }
  }
};

// Items carry no data, so a queue is a count.
class Queue {
 public:
  void set_room(int room) { room_ = room; }

  void push() {
    std::unique_lock lock(mutex_);
    fits_with_.wait(lock, [this] { return items_ < room_; });
    ++items_;
    has_items_.notify_one();
  }

  // Whether it had to wait.
  bool pop(int count) {
    std::unique_lock lock(mutex_);
    const bool waits = items_ < count;
    has_items_.wait(lock, [&] { return items_ >= count; });
    items_ -= count;
    if (count == 1) {
      fits_with_.notify_one();
    } else {
      fits_with_.notify_all();
    }
    return waits;
  }

 private:
  std::mutex mutex_;
  std::condition_variable fits_with_;
  std::condition_variable has_items_;
  int items_ = 0;
  int room_ = 0;
};

struct Lane {
  int workers = 0;
  std::deque<Stage> stages;
  Queue input;
};

class Exits {
 public:
  void note() {
    const std::scoped_lock lock(mutex_);
    times_.push_back(Clock::now());
  }

  void print_rates(Clock::time_point from, int items_each) {
    constexpr std::ptrdiff_t kParts = 8;
    const std::scoped_lock lock(mutex_);
    const auto first = std::ranges::lower_bound(times_, from);
    const std::ptrdiff_t in_part = (times_.end() - first - 1) / kParts;
    for (std::ptrdiff_t part = 0; in_part > 0 && part < kParts; ++part) {
      const Seconds taken = first[(part + 1) * in_part] - first[part * in_part];
      std::printf("%g\n", static_cast<double>(in_part * items_each) / taken.count());
    }
    std::fflush(stdout);
  }

 private:
  std::mutex mutex_;
  std::vector<Clock::time_point> times_;
};

void read_lane(const std::string& text, Lane& lane) {
  std::istringstream words(text);
  words >> lane.workers;
  for (char mark = 0; words >> mark;) {
    Stage& stage = lane.stages.emplace_back();
    words >> stage.cpu >> mark >> stage.wait >> mark >> stage.locked;
    stage.cpu /= 1e6;
    stage.wait /= 1e6;
    stage.locked /= 1e6;
  }
}

[[noreturn]] void work(Lane& lane, bool is_first, Queue* output, Exits& exits) {
  for (;;) {
    if (!is_first) {
      lane.input.pop(1);
    }
    std::ranges::for_each(lane.stages, &Stage::run);
    output != nullptr ? output->push() : exits.note();
  }
}

[[noreturn]] void run_model(Queue& input, int batch_size, double rate, Exits& exits) {
  const auto step = std::chrono::duration_cast<Clock::duration>(Seconds(batch_size / rate));
  for (Clock::time_point done = Clock::now();; exits.note()) {
    // A GPU starts on a waiting batch at once, however late this thread wakes.
    done = (input.pop(batch_size) ? Clock::now() : done) + step;
    std::this_thread::sleep_until(done);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) {
    std::fputs("usage: plain_pipeline SECONDS BATCH_SIZE MODEL_RATE LANE...\n", stderr);
    return 2;
  }
  const Seconds seconds(std::atof(argv[1]));
  const int batch_size = std::atoi(argv[2]);
  const double model_rate = std::atof(argv[3]);
  prctl(PR_SET_TIMERSLACK, 1UL, 0UL, 0UL, 0UL);

  std::vector<Lane> lanes(argc - 4);
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    read_lane(argv[4 + index], lanes[index]);
    lanes[index].input.set_room(
        2 * std::max(lanes[index].workers, index > 0 ? lanes[index - 1].workers : 0));
  }
  Queue batches;
  batches.set_room(3 * batch_size);
  Exits exits;
  if (model_rate > 0) {
    std::thread([&] { run_model(batches, batch_size, model_rate, exits); }).detach();
  }
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    Queue* last_output = model_rate > 0 ? &batches : nullptr;
    Queue* output = index + 1 < lanes.size() ? &lanes[index + 1].input : last_output;
    for (int worker = 0; worker < lanes[index].workers; ++worker) {
      std::thread([&, index, output] { work(lanes[index], index == 0, output, exits); }).detach();
    }
  }
  std::this_thread::sleep_for(seconds / 4);
  const Clock::time_point warm = Clock::now();
  std::this_thread::sleep_for(seconds * 3 / 4);
  exits.print_rates(warm, model_rate > 0 ? batch_size : 1);
  std::_Exit(0);
}
