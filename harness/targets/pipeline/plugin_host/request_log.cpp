#include "targets/pipeline/plugin_host/request_log.hpp"

#include <algorithm>
#include <chrono>

#include "base/clock.hpp"
#include "funnel/plugin.h"

namespace funnel {

void RequestLog::open() {
  const std::scoped_lock lock(mutex_);
  is_open_ = true;
}

void RequestLog::close() {
  const std::scoped_lock lock(mutex_);
  is_open_ = false;
  closing_.notify_all();
}

double RequestLog::end_of_pause() const {
  return contents_.pauses.empty() ? 0 : contents_.pauses.back().second;
}

bool RequestLog::begin(double rate, Exchange& exchange) {
  std::unique_lock lock(mutex_);
  if (!is_open_) {
    return false;
  }
  double now = wall_seconds();
  double due = 0;
  if (rate > 0) {
    contents_.rate = rate;
    due = next_due_ > 0 ? next_due_ : now;
    next_due_ = due + (1 / rate);
    contents_.first_unsent = next_due_;
  }
  while (is_open_ && now < std::max(due, end_of_pause())) {
    closing_.wait_for(lock, std::chrono::duration<double>(std::max(due, end_of_pause()) - now));
    now = wall_seconds();
  }
  // Making up for a pause would undo it.
  if (rate > 0 && due < std::min(end_of_pause(), now)) {
    ++contents_.cancelled;
    return false;
  }
  exchange.due = rate > 0 ? due : now;
  exchange.sent = now;
  begun_ += is_open_ ? 1 : 0;
  return is_open_;
}

void RequestLog::end(Exchange exchange, const std::string& cause, double pause_seconds) {
  constexpr std::size_t kMostCauses = 100;
  exchange.ended = wall_seconds();
  const std::scoped_lock lock(mutex_);
  std::vector<Exchange>& all = contents_.exchanges;
  exchange.ended = all.empty() ? exchange.ended : std::max(exchange.ended, all.back().ended);
  all.push_back(exchange);
  if (exchange.reply == FUNNEL_REPLY_ANSWERED) {
    ++contents_.answered;
  } else if (const std::string kind = cause.substr(0, cause.find('\n'));
             contents_.failures.size() < kMostCauses || contents_.failures.contains(kind)) {
    ++contents_.failures.try_emplace(kind, Failure{exchange.reply, 0, cause}).first->second.count;
  }
  if (pause_seconds <= 0) {
    return;
  }
  if (exchange.ended > end_of_pause()) {
    contents_.pauses.emplace_back(exchange.ended, 0);
  }
  contents_.pauses.back().second = std::max(end_of_pause(), exchange.ended + pause_seconds);
}

bool RequestLog::is_hopeless() const {
  constexpr std::size_t kFairChance = 10;
  const std::scoped_lock lock(mutex_);
  const std::vector<Exchange>& all = contents_.exchanges;
  if (contents_.answered > 0 || all.empty()) {
    return false;
  }
  return all.back().reply == FUNNEL_REPLY_TIMED_OUT
             ? all.size() > 1
             : all.size() >= kFairChance && all.size() == begun_ &&
                   all.back().reply != FUNNEL_REPLY_BUSY;
}

std::uint64_t RequestLog::answered() const {
  const std::scoped_lock lock(mutex_);
  return contents_.answered;
}

}  // namespace funnel
