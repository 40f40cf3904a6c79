#include "remote/download.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "remote/backoff.hpp"

namespace funnel::remote {

namespace {

constexpr int kMostRetries = 4;
constexpr int kMostStalls = 3;
constexpr int kMostMoves = 5;
constexpr double kLongestWaitSeconds = 30;
constexpr std::uint64_t kLeastProgress = 1024;

bool is_success(const Response& response) {
  return response.status == 200 || response.status == 206;
}

void wait_for(double seconds) {
  for (const double end = wall_seconds() + seconds; wall_seconds() < end; throw_if_interrupted()) {
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(end - wall_seconds(), 0.1)));
  }
}

}  // namespace

void Download::open(const Object& object, bool in_parts) {
  connection_.abandon();
  object_ = object;
  in_parts_ = in_parts;
  is_sent_ = false;
  offset_ = 0;
  forget_failures();
}

void Download::forget_failures() {
  trickled_bytes_ = 0;
  waited_seconds_ = backed_off_seconds_ = 0;
  failures_ = stalls_ = throttles_ = moves_ = 0;
}

void Download::hang_up() {
  if (is_sent_ && response().status == 206) {
    connection_.abandon();
    is_sent_ = false;
  }
}

// A server that has proved to be slow is not taken for a stalled one at each request.
double Download::patience() const {
  constexpr double kMostSeconds = 20;
  return std::min(std::max(limits_.stall_seconds(), 2 * longest_wait_) * (1 << stalls_),
                  kMostSeconds);
}

void Download::send() {
  limits_.count_request(store_->count_traffic, failures_ + throttles_ > 0);
  connection_.send(store_->request_for(
      object_, in_parts_ || offset_ > 0 ? fmt::format("bytes={}-", offset_) : ""));
  waited_seconds_ = 0;
}

bool Download::receive(std::string& body) {
  const std::size_t before = body.size();
  const bool is_first = !std::exchange(is_sent_, true);
  const double start = wall_seconds();
  if (is_first) {
    send();
  }
  limits_.check_bytes();
  const bool has_more = connection_.receive(body, patience() - waited_seconds_);
  waited_seconds_ += wall_seconds() - start;
  if (is_first) {
    ++waits_.requests;
    waits_.first_byte_seconds += std::max(response().arrived, start) - start;
    to_pass_over_ = response().status == 200 ? offset_ : 0;
    longest_wait_ = std::max(longest_wait_, has_more ? waited_seconds_ : 0);
  }
  store_->count_traffic(is_first ? response().redirects : 0, 0, body.size() - before);
  return has_more;
}

bool Download::read(std::string& body) {
  const std::size_t before = body.size();
  while (true) {
    const bool has_more = receive(body);
    if (is_success(response()) && has_more) {
      const std::uint64_t repeated = std::min<std::uint64_t>(to_pass_over_, body.size() - before);
      body.erase(before, repeated);
      to_pass_over_ -= repeated;
      waited_seconds_ = repeated >= kLeastProgress ? 0 : waited_seconds_;
      if (body.size() > before) {
        advance(body.size() - before);
        return true;
      }
      continue;
    }
    // The second is the answer to a range that starts at the end.
    if ((is_success(response()) && response().failure.empty()) || response().status == 416) {
      body.resize(before);
      return false;
    }
    constexpr std::size_t kMostOfRefusal = 65536;
    while (body.size() - before < kMostOfRefusal && receive(body)) {
    }
    const std::string refusal = body.substr(before);
    body.resize(before);
    prepare_to_retry(refusal);
  }
}

void Download::advance(std::uint64_t bytes) {
  offset_ += bytes;
  trickled_bytes_ += bytes;
  if (trickled_bytes_ >= kLeastProgress) {
    forget_failures();
  }
}

void Download::prepare_to_retry(const std::string& refusal) {
  const long status = response().status;
  const bool broke_off = !response().failure.empty() && status < 400;
  is_sent_ = false;
  if (!broke_off && moves_ < kMostMoves && store_->follow(object_, response(), moves_)) {
    ++moves_;
    return;
  }
  const std::string cause =
      broke_off ? response().failure : store_->refusal_text(response(), refusal);
  const std::string message = fmt::format("cannot read {}: {}", store_->name_of(object_), cause);
  if (status == 404) {
    throw NotFound(message);
  }
  if (broke_off ? !response().may_pass : status != 408 && status != 429 && status < 500) {
    throw BadInput(message);
  }
  check_retries(message);
  const double seconds =
      backoff_seconds(response(), is_throttled(response()) ? throttles_++ : failures_++);
  wait_for(seconds);
  backed_off_seconds_ += seconds;
  waits_.retried = cause;
}

void Download::check_retries(const std::string& message) {
  if (response().has_stalled && ++stalls_ == kMostStalls) {
    throw std::runtime_error(
        fmt::format("{}{} {} times in a row, at last for {:.0f} s. If the server is only slow, "
                    "raise --max-seconds",
                    kRunEnds, message, kMostStalls, waited_seconds_));
  }
  // The next point would ask too soon.
  if (const double asked = asked_seconds(response()); asked > kLongestWaitSeconds) {
    throw std::runtime_error(fmt::format("{}{}. It asks for a wait of {:.0f} s. Then add --resume",
                                         kRunEnds, message, asked));
  }
  if (is_throttled(response())
          ? backed_off_seconds_ < std::min(4 * limits_.stall_seconds(), kLongestWaitSeconds)
          : failures_ < kMostRetries) {
    return;
  }
  const std::string last = fmt::format("{}. That was after {} tries in {:.0f} s", message,
                                       1 + failures_ + throttles_, backed_off_seconds_);
  // A host that has never answered is most likely misspelled.
  if (response().host_is_unknown && longest_wait_ == 0) {
    throw BadInput(last);
  }
  throw std::runtime_error(last);
}

CountTraffic traffic_counter(const Context& context) {
  return static_cast<const funnel_traffic_extension*>(
             context.host_extension(FUNNEL_EXTENSION_TRAFFIC))
      ->add;
}

void report_waits(Download& download, const Call& call) {
  const Waits waits = download.take_waits();
  call.add_counter(FUNNEL_COUNTER_REQUESTS, waits.requests);
  call.add_counter(FUNNEL_COUNTER_FIRST_BYTE_SECONDS, waits.first_byte_seconds);
  if (!waits.retried.empty()) {
    call.warn("requests_retried",
              "Some requests had to be made again, which lowers the rate: " + waits.retried + ".");
  }
}

}  // namespace funnel::remote
