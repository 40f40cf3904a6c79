#include "remote/s3_bucket.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "remote/signing.hpp"

namespace funnel::remote {

namespace {

bool can_be_in_host(const std::string& bucket, std::string_view host, bool is_https) {
  const bool is_address =
      host.starts_with('[') || host.find_first_not_of("0123456789.:") >= host.find('/');
  // With dots, it would not match the certificate.
  return !is_address && (!is_https || bucket.find('.') == std::string::npos) &&
         bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos;
}

std::string url_of_bucket(const std::string& bucket, const AwsSettings& aws) {
  std::string url = aws.endpoint.empty() ? fmt::format("https://s3.{}.amazonaws.com{}", aws.region,
                                                       aws.region.starts_with("cn-") ? ".cn" : "")
                                         : aws.endpoint;
  const std::size_t host = url.find("://") + 3;
  const bool is_virtual =
      aws.endpoint.empty() ? aws.addressing_style != "path" : aws.addressing_style == "virtual";
  return is_virtual && can_be_in_host(bucket, url.substr(host), url.starts_with("https"))
             ? url.insert(host, bucket + ".")
             : url + "/" + bucket;
}

}  // namespace

AwsSettings S3Bucket::settings() const {
  const std::scoped_lock lock(mutex_);
  return aws_;
}

Request S3Bucket::request_for(const Object& object, const std::string& range) const {
  const AwsSettings aws = settings();
  Request request = plain_request(url_of_bucket(bucket(), aws) + path_and_query(object), range);
  if (aws.access_key.empty()) {
    return request;
  }
  const std::string& url = request.url;
  const std::size_t host = url.find("://") + 3;
  const std::size_t path = url.find('/', host);
  SignedGet get{url.substr(host, path - host), url.substr(path, url.find('?') - path),
                object.query};
  if (!range.empty()) {
    get.headers["range"] = range;
  }
  if (aws.requester_pays) {
    get.headers["x-amz-request-payer"] = "requester";
  }
  request.headers = signed_headers(get, aws, std::time(nullptr));
  return request;
}

bool S3Bucket::follow(const Object& /*object*/, const Response& response, int moves) const {
  const auto region = response.headers.find("x-amz-bucket-region");
  if (moves > 0 || response.status >= 404 || region == response.headers.end() ||
      !is_identifier(replaced(region->second, "-", "_"))) {
    return false;
  }
  const std::scoped_lock lock(mutex_);
  // Another worker may have moved it since this request was made.
  has_moved_ = has_moved_ || region->second != aws_.region;
  aws_.region = region->second;
  return has_moved_;
}

std::string S3Bucket::hint(const Response& response, const std::string& code) const {
  if (code == "NoSuchBucket") {
    return "There is no bucket " + bucket();
  }
  if (code == "ExpiredToken" || code == "TokenRefreshRequired" || code == "InvalidToken") {
    return "The session token has expired, or is wrong. Get new credentials, and go on with "
           "--resume";
  }
  if (code == "RequestTimeTooSkewed") {
    return "This machine's clock is wrong";
  }
  if (!is_denied(response)) {
    return "";
  }
  const AwsSettings aws = settings();
  if (aws.tool_failed) {
    return "The profile's credentials come from \"aws configure export-credentials\", which "
           "failed. It needs AWS CLI 2, and perhaps \"aws sso login\". Funnel keeps it from using "
           "an instance's role";
  }
  if (aws.access_key.empty()) {
    return "No credentials were found. To use an instance's role, first run: eval \"$(aws "
           "configure export-credentials --format env)\"";
  }
  if (code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch") {
    return "Check the access key and its secret";
  }
  // S3's answer is the same in both cases.
  return aws.requester_pays ? "Check the key's rights"
                            : "Check the key's rights. If the bucket charges its readers, agree to "
                              "pay with AWS_REQUEST_PAYER=requester";
}

}  // namespace funnel::remote
