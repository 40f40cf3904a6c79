// One HTTP connection, which is kept from request to request. Its body is pulled, piece by piece.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace funnel::remote {

struct Request {
  std::string url;
  std::vector<std::string> headers;
  // Not for one whose headers hold credentials.
  bool may_redirect = false;
  // With one, it is a POST. It must last until the transfer ends.
  std::optional<std::string_view> body;
  // Whether to pass by any proxy that the environment names.
  bool is_direct = false;
};

struct Response {
  // Zero until the headers have come.
  long status = 0;
  // When they did, by wall_seconds().
  double arrived = 0;
  // By their names in lower case.
  std::map<std::string, std::string> headers;
  // Why the transfer broke off, without the URL. Empty if it did not.
  std::string failure;
  bool may_pass = false;
  bool has_stalled = false;
  bool host_is_unknown = false;
  bool could_not_connect = false;
  // Each was one more request.
  std::uint64_t redirects = 0;
  // These two are known once the body has ended. In seconds, and zero if the server named none.
  double retry_after = 0;
  // The whole URL of a redirect that was not followed.
  std::string redirect_url;
};

class Connection {
 public:
  // Throws Unavailable without libcurl.
  Connection();
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Gives up any transfer that is under way.
  void send(const Request& request);
  void abandon();
  // Appends what comes next of the body, and waits this long for it. False at its end, or a
  // failure.
  bool receive(std::string& body, double seconds);
  [[nodiscard]] const Response& response() const { return response_; }

 private:
  struct Handles;
  void wait_until(double deadline);
  void note_end();

  std::unique_ptr<Handles> handles_;
  Response response_;
  std::string* body_ = nullptr;
  bool is_under_way_ = false;
};

// A cloud's metadata service is there, and a redirect must not lead to it.
bool is_link_local(const sockaddr& address);

}  // namespace funnel::remote
