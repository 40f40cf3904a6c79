// Where a remote dataset is, and how to ask for its objects. Each kind of place is a Store.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "remote/connection.hpp"

namespace funnel::remote {

// As funnel_traffic_extension::add.
using CountTraffic = void (*)(std::uint64_t requests, std::uint64_t retries, std::uint64_t bytes);

struct Object {
  // Its path in the bucket or repository, or else its URL without the query.
  std::string key;
  // Zero if it is not known.
  std::uint64_t bytes = 0;
  // Only of a page of a listing. It is encoded.
  std::string query;
};

struct Page {
  std::vector<Object> objects;
  std::optional<Object> next;
};

// Workers share one, so what it learns from a response is behind a lock.
class Store {
 public:
  Store() = default;
  virtual ~Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  // The prefix, or the URL without its query. Either may hold braces.
  [[nodiscard]] virtual const std::string& pattern() const = 0;
  // Fit to be shown.
  [[nodiscard]] virtual std::string name_of(const Object& object) const = 0;
  // The range is a header's value, or empty.
  [[nodiscard]] virtual Request request_for(const Object& object,
                                            const std::string& range) const = 0;
  // Whether a refusal shows where to ask instead. `moves` such refusals came just before it.
  [[nodiscard]] virtual bool follow(const Object& /*object*/, const Response& /*response*/,
                                    int /*moves*/) const {
    return false;
  }
  // What a refusal means, and what to do. The body may echo a key, so only its code is quoted.
  [[nodiscard]] std::string refusal_text(const Response& response, const std::string& body) const;

  [[nodiscard]] virtual bool can_list() const { return false; }
  // Of the keys that start so, and perhaps of others. A flat listing enters no further folder.
  [[nodiscard]] virtual Object first_page(const std::string& /*prefix*/, bool /*is_flat*/) const {
    return {};
  }
  // Throws BadInput.
  [[nodiscard]] virtual Page read_page(const Object& /*page*/, const Response& /*response*/,
                                       const std::string& /*body*/) const {
    return {};
  }

  CountTraffic count_traffic = nullptr;

 private:
  // What the user can do about it, or nothing. The code is the service's name for the error.
  [[nodiscard]] virtual std::string hint(const Response& response,
                                         const std::string& code) const = 0;
};

inline bool is_denied(const Response& response) {
  return response.status == 401 || response.status == 403;
}

// The first of these environment variables that is set, or else the fallback.
std::string variable(std::initializer_list<const char*> names, const std::string& fallback = "");
// Without a slash at its end. Throws BadInput, which names its origin.
std::string checked_endpoint(std::string url, const std::string& origin);
// A GET with no credentials but the token, if there is one. Throws BadInput for a malformed one.
Request plain_request(std::string url, const std::string& range, const std::string& token = "");

}  // namespace funnel::remote
