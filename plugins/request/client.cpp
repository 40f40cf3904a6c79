#include "client.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "funnel/plugin.h"
#include "remote/backoff.hpp"
#include "remote/run_state.hpp"

namespace funnel::request {

namespace {

const char* hint_for(long status) {
  if (status / 100 == 3) {
    return ", a redirect, which is not followed. Give the address that it leads to";
  }
  if (status == 401 || status == 403) {
    return ". Give the credentials, as with --header 'Authorization: Bearer $TOKEN'";
  }
  if (status == 404 || status == 405) {
    return ". Check the URL's path";
  }
  return status == 400 || status == 415 || status == 422
             ? ". Check the format (--request) and the batch size"
             : "";
}

}  // namespace

std::string Server::origin() const {
  const std::string shown = without_secrets(url);
  return shown.substr(0, shown.find('/', shown.find("://") + 3));
}

void Server::note_answer() {
  if (failures_ > 0) {
    const std::scoped_lock lock(mutex_);
    failures_ = pauses_ = 0;
  }
}

double Server::note_failure(const remote::Response& response) {
  constexpr int kMostInARow = 8;
  constexpr double kLongestWait = 10;
  const double asked = remote::asked_seconds(response);
  if (remote::is_throttled(response) && asked > kLongestWait) {
    throw std::runtime_error(
        fmt::format("{}the server answered HTTP {}, and asks for a pause of {:.0f} s",
                    remote::kRunEnds, response.status, asked));
  }
  const std::scoped_lock lock(mutex_);
  if (++failures_ < kMostInARow && !remote::is_throttled(response)) {
    return 0;
  }
  // Requests that were under way together fail together, and count once.
  const double now = wall_seconds();
  pauses_ += now > paused_until_ || pauses_ == 0 ? 1 : 0;
  const double seconds = remote::backoff_seconds(
      remote::is_throttled(response) ? response : remote::Response(), pauses_ - 1);
  paused_until_ = std::max(paused_until_, now + seconds);
  return seconds;
}

void Client::prepare(std::string_view body, const std::vector<std::string>& headers) {
  if (headers != usual_headers_) {
    usual_headers_ = headers;
    request_ = {.url = server_->url, .headers = server_->headers.with(headers), .is_direct = true};
    // Or libcurl asks for leave before a large body, which costs a round trip.
    request_.headers.emplace_back("Expect:");
  }
  request_.body = body;
}

bool Client::exchange(const remote::Request& request, std::size_t kept_bytes) {
  const double deadline = wall_seconds() + server_->timeout_seconds;
  reply_.clear();
  connection_.send(request);
  while (wall_seconds() < deadline) {
    const double left = deadline - wall_seconds();
    dropped_.clear();
    if (!connection_.receive(reply_.size() < kept_bytes ? reply_ : dropped_, left)) {
      return !connection_.response().has_stalled;
    }
  }
  connection_.abandon();
  return false;
}

Outcome Client::failure(bool timed_out) const {
  constexpr std::size_t kMostShown = 300;
  const remote::Response& response = connection_.response();
  if (timed_out) {
    return {FUNNEL_REPLY_TIMED_OUT, fmt::format("no reply within {:g} s, the stage's \"timeout\".",
                                                server_->timeout_seconds)};
  }
  if (response.status == 0 || response.status / 100 == 2) {
    return {response.status == 0 ? FUNNEL_REPLY_UNREACHABLE : FUNNEL_REPLY_FAILED,
            fmt::format("{}: {}.", server_->origin(), response.failure)};
  }
  Outcome outcome{response.status < 500 ? FUNNEL_REPLY_REJECTED : FUNNEL_REPLY_FAILED,
                  fmt::format("HTTP {}{}.", response.status, hint_for(response.status))};
  outcome.reply = remote::is_throttled(response) ? std::uint32_t{FUNNEL_REPLY_BUSY} : outcome.reply;
  if (!trim(reply_).empty()) {
    outcome.cause += "\nThe server said: " +
                     printable(trim(server_->headers.hidden_in(reply_).substr(0, kMostShown)));
  }
  return outcome;
}

Outcome Client::send() {
  constexpr std::size_t kEnoughForAnError = 16384;
  const bool is_in_time = exchange(request_, kEnoughForAnError);
  const remote::Response& response = connection_.response();
  if (is_in_time && response.status / 100 == 2 && response.failure.empty()) {
    server_->note_answer();
    return {FUNNEL_REPLY_ANSWERED};
  }
  Outcome outcome = failure(!is_in_time);
  outcome.pause_seconds = server_->note_failure(response);
  return outcome;
}

std::optional<std::string> Client::fetch(const std::string& url) {
  constexpr std::size_t kMostBytes = 1U << 20U;
  const bool is_in_time =
      exchange({.url = url, .headers = server_->headers.with({}), .is_direct = true}, kMostBytes);
  return is_in_time && connection_.response().status == 200 ? std::optional(reply_) : std::nullopt;
}

}  // namespace funnel::request
