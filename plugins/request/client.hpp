// One worker's requests, and what their replies mean.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "headers.hpp"
#include "remote/connection.hpp"

namespace funnel::request {

// What the workers share.
class Server {
 public:
  Server(std::string address, Headers own_headers, double timeout)
      : url(std::move(address)), headers(std::move(own_headers)), timeout_seconds(timeout) {}

  // "http://host:port".
  [[nodiscard]] std::string origin() const;
  void note_answer();
  // The seconds for which all are to back off. Throws if the server asks for too many.
  double note_failure(const remote::Response& response);

  std::string url;
  Headers headers;
  double timeout_seconds;

 private:
  std::mutex mutex_;
  // Since the last answer.
  std::atomic<int> failures_ = 0;
  int pauses_ = 0;
  double paused_until_ = 0;
};

struct Outcome {
  // A FUNNEL_REPLY_*.
  std::uint32_t reply = 0;
  std::string cause;
  double pause_seconds = 0;
};

class Client {
 public:
  explicit Client(Server& server) : server_(&server) {}

  // The body must last until send() returns.
  void prepare(std::string_view body, const std::vector<std::string>& headers);
  Outcome send();
  // The body of a GET that succeeds.
  std::optional<std::string> fetch(const std::string& url);

 private:
  // Keeps about this much of the reply. False if the time ran out.
  bool exchange(const remote::Request& request, std::size_t kept_bytes);
  [[nodiscard]] Outcome failure(bool timed_out) const;

  Server* server_;
  remote::Connection connection_;
  remote::Request request_;
  std::vector<std::string> usual_headers_;
  std::string reply_;
  std::string dropped_;
};

}  // namespace funnel::request
