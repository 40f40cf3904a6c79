#include "remote/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <funnel/plugin.hpp>

#include "base/text.hpp"
#include "base/url.hpp"
#include "remote/signing.hpp"

namespace funnel::remote {

namespace {

std::string error_code_in(const std::string& body) {
  const std::size_t start = body.find("<Code>");
  const std::size_t end = body.find("</Code>");
  return start < end && end - start < 60 ? body.substr(start + 6, end - start - 6) : "";
}

}  // namespace

Store::Store(const std::string& location, CountTraffic count) : count_traffic(count) {
  if (!location.starts_with("s3://")) {
    const std::size_t query = std::min(location.find('?'), location.size());
    pattern_ = location.substr(0, query);
    query_ = location.substr(query);
    return;
  }
  const std::size_t slash = std::min(location.find('/', 5), location.size());
  bucket_ = location.substr(5, slash - 5);
  pattern_ = location.substr(std::min(slash + 1, location.size()));
  if (bucket_.empty() || percent_encoded(bucket_) != bucket_) {
    throw BadInput("give a dataset in S3 as s3://BUCKET/PREFIX");
  }
  aws_ = read_aws_settings();
  std::string& endpoint = aws_->endpoint;
  if (!endpoint.empty() && !endpoint.starts_with("http://") && !endpoint.starts_with("https://")) {
    throw BadInput("AWS_ENDPOINT_URL must start with https:// or http://");
  }
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
}

std::string Store::name_of(const Object& object) const {
  return aws_ ? fmt::format("s3://{}/{}", bucket_, object.key) : without_secrets(object.key);
}

Request Store::request_for(const Object& object, std::optional<std::uint64_t> offset) const {
  const std::string range = offset ? fmt::format("bytes={}-", *offset) : "";
  Request request{.headers = offset ? std::vector{"range: " + range} : std::vector<std::string>{}};
  if (!aws_) {
    // What is encoded already stays as it is.
    request.url = percent_encoded(object.key, "%/:@[]!$&'()*+,;=") + query_;
    request.may_redirect = true;
    return request;
  }
  std::string base = aws_->endpoint + "/" + bucket_;
  if (aws_->endpoint.empty()) {
    // A name with dots would not match the certificate as a part of the host.
    base = bucket_.find('.') == std::string::npos
               ? fmt::format("https://{}.s3.{}.amazonaws.com", bucket_, aws_->region)
               : fmt::format("https://s3.{}.amazonaws.com/{}", aws_->region, bucket_);
  }
  const std::string url = base + "/" + percent_encoded(object.key, "/");
  const std::size_t host = url.find("://") + 3;
  const std::size_t path = url.find('/', host);
  SignedGet get{url.substr(host, path - host), url.substr(path), query_text(object.query)};
  request.url = get.query.empty() ? url : url + "?" + get.query;
  if (offset) {
    get.headers["range"] = range;
  }
  if (!aws_->access_key.empty()) {
    request.headers = signed_headers(get, *aws_, std::time(nullptr));
  }
  return request;
}

std::string Store::refusal_text(const Response& response, const std::string& body) const {
  const std::string code = error_code_in(body);
  const std::string answer =
      fmt::format("HTTP {}{}{}", response.status, code.empty() ? "" : " ", code);
  if (code == "NoSuchBucket") {
    return fmt::format("there is no bucket {} ({})", bucket_, answer);
  }
  if (response.status == 429 || response.status == 503) {
    return fmt::format(
        "the server throttles the requests ({}). Use fewer threads, or larger objects", answer);
  }
  if (response.status != 401 && response.status != 403) {
    return response.status == 404 ? "it does not exist (" + answer + ")"
                                  : "the server answered " + answer;
  }
  if (!aws_) {
    return fmt::format("access was refused ({}). A signed URL may have expired", answer);
  }
  if (aws_->access_key.empty()) {
    return fmt::format(
        "access was refused ({}), and no credentials were found. Funnel does not use an instance's "
        "role or SSO by itself. Try: eval \"$(aws configure export-credentials --format env)\"",
        answer);
  }
  return fmt::format("access was refused ({}). Check the access key, its secret and its rights",
                     answer);
}

bool Store::follow_region(const Response& response) {
  const auto region = response.headers.find("x-amz-bucket-region");
  if (!aws_ || region == response.headers.end() || region->second == aws_->region ||
      !is_identifier(replaced(region->second, "-", "_"))) {
    return false;
  }
  aws_->region = region->second;
  return true;
}

}  // namespace funnel::remote
