// Where a remote dataset is, and how to ask for one of its objects.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "remote/aws_settings.hpp"
#include "remote/connection.hpp"

namespace funnel::remote {

// As funnel_traffic_extension::add.
using CountTraffic = void (*)(std::uint64_t requests, std::uint64_t retries, std::uint64_t bytes);

struct Object {
  // In S3 its key, and otherwise its URL without the query.
  std::string key;
  // Zero if it is not known.
  std::uint64_t bytes = 0;
  // For a request of S3's own, such as a listing.
  std::map<std::string, std::string> query;
};

class Store {
 public:
  // From s3://BUCKET/PREFIX, or a URL. Throws BadInput.
  Store(const std::string& location, CountTraffic count);

  [[nodiscard]] bool is_s3() const { return aws_.has_value(); }
  // The prefix, or the URL without its query. Either may hold braces.
  [[nodiscard]] const std::string& pattern() const { return pattern_; }
  // Fit to be shown.
  [[nodiscard]] std::string name_of(const Object& object) const;
  // With an offset, for the rest from there on.
  [[nodiscard]] Request request_for(const Object& object,
                                    std::optional<std::uint64_t> offset) const;
  // What a refusal means, and what to do. The body may echo a key, so only its code is quoted.
  [[nodiscard]] std::string refusal_text(const Response& response, const std::string& body) const;
  // False if the response names no other region. Not while requests are being made.
  bool follow_region(const Response& response);

  CountTraffic count_traffic;

 private:
  std::optional<AwsSettings> aws_;
  std::string bucket_;
  std::string pattern_;
  std::string query_;
};

}  // namespace funnel::remote
