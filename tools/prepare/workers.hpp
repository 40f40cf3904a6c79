// Processes that convert images. One that crashes costs its image, and is replaced.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "image/box.hpp"
#include "prepare/source.hpp"

namespace funnel::prepare {

struct Outcome {
  enum class Status : std::uint8_t { kDone, kSkipped, kFailed };
  // The part that travels as plain bytes.
  struct Facts {
    Status status = Status::kDone;
    bool resized = false;
    bool simplified = false;
    bool made_baseline = false;
    bool as_in_earlier_releases = false;
    std::uint32_t found_masks = 0;
    image::Size source_size{};
    Stamp source;
    std::int64_t label = -1;
    std::uint64_t bytes = 0;
    double seconds = 0;
    std::uint64_t content_bytes = 0;
  };
  Facts facts;
  std::string content;  // the image if the parent needs it, or why there is none
};

class Workers {
 public:
  // Each is given a task's number. Work runs in a worker, on a copy of what it refers to.
  using Work = std::function<Outcome(std::size_t task)>;
  using Take = std::function<void(std::size_t task, Outcome& outcome)>;

  Workers(std::size_t count, Work work) : work_(std::move(work)), workers_(count) {}
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // Runs tasks 0 to count - 1, and takes their outcomes in that order. Calls tick often. After an
  // interrupt it starts no task, and waits only briefly for those under way.
  void run(std::size_t count, const Take& take, const std::function<void()>& tick);

 private:
  struct Worker {
    pid_t pid = 0;
    FileDescriptor socket;
    std::deque<std::size_t> tasks;
  };

  void start(Worker& worker);
  void hand_out(std::size_t end);
  void collect();
  void bury(Worker& worker);

  Work work_;
  std::vector<Worker> workers_;
  std::size_t next_task_ = 0;
  std::set<std::size_t> returned_tasks_;
  std::set<std::size_t> suspects_;
  std::map<std::size_t, Outcome> finished_;
};

}  // namespace funnel::prepare
