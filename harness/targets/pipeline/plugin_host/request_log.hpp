// Says when each request to a server may go out, and keeps what became of it.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/spec/requests.hpp"

namespace funnel {

// Times are by wall_seconds().
struct Exchange {
  double due = 0;
  double sent = 0;
  double ended = 0;
  std::uint64_t items = 0;
  // A FUNNEL_REPLY_*.
  std::uint32_t reply = 0;
};

// All of a stage's workers share one.
class RequestLog {
 public:
  struct Failure {
    std::uint32_t reply = 0;
    std::uint64_t count = 0;
    std::string cause;
  };
  struct Contents {
    // In the order in which they ended.
    std::vector<Exchange> exchanges;
    std::uint64_t answered = 0;
    // By the first line of the cause.
    std::map<std::string, Failure> failures;
    // Those in which no request might begin, from start to end.
    std::vector<std::pair<double, double>> pauses;
    // Of a schedule: its rate, the requests that a pause cancelled, and when the first was due that
    // the end of the load did.
    double rate = 0;
    std::uint64_t cancelled = 0;
    double first_unsent = 0;
  };

  // Requests go out only between these two.
  void open();
  void close();

  // Waits for the request's turn, and fills in its first two times. False if it is not to be sent.
  bool begin(double rate, Exchange& exchange);
  void end(Exchange exchange, const std::string& cause, double pause_seconds);

  [[nodiscard]] std::uint64_t answered() const;
  // Whether it has had a fair chance, has answered nothing, and is not merely busy.
  [[nodiscard]] bool is_hopeless() const;
  // Once no worker runs.
  [[nodiscard]] const Contents& contents() const { return contents_; }

 private:
  [[nodiscard]] double end_of_pause() const;

  mutable std::mutex mutex_;
  std::condition_variable closing_;
  bool is_open_ = false;
  std::size_t begun_ = 0;
  // Zero until a schedule has begun.
  double next_due_ = 0;
  Contents contents_;
};

}  // namespace funnel
