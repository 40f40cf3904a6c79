#include "remote/google_bucket.hpp"

#include "base/text.hpp"
#include "remote/signing.hpp"

namespace funnel::remote {

GoogleBucket::GoogleBucket(const std::string& location)
    : Bucket(location),
      endpoint_(variable({"STORAGE_EMULATOR_HOST"}, "https://storage.googleapis.com")),
      token_(trim(variable({"CLOUDSDK_AUTH_ACCESS_TOKEN"}))),
      project_(variable({"CLOUDSDK_BILLING_QUOTA_PROJECT"})) {
  // Google's libraries differ on whether it has a scheme.
  endpoint_ = checked_endpoint((mentions_any(endpoint_, {"://"}) ? "" : "http://") + endpoint_,
                               "STORAGE_EMULATOR_HOST");
}

Request GoogleBucket::request_for(const Object& object, const std::string& range) const {
  Request request =
      plain_request(endpoint_ + "/" + bucket() + path_and_query(object), range, token_);
  if (!project_.empty() && !token_.empty()) {
    request.headers.push_back("x-goog-user-project: " + percent_encoded(project_, ":"));
  }
  return request;
}

std::string GoogleBucket::hint(const Response& response, const std::string& code) const {
  const std::string command = "export CLOUDSDK_AUTH_ACCESS_TOKEN=$(gcloud auth print-access-token)";
  if (code == "NoSuchBucket") {
    return "There is no bucket " + bucket();
  }
  if (code == "UserProjectMissing") {
    return "The bucket charges its readers. To pay, name your project in "
           "CLOUDSDK_BILLING_QUOTA_PROJECT" +
           (token_.empty() ? ", and run: " + command : "");
  }
  if (!is_denied(response)) {
    return "";
  }
  if (token_.empty()) {
    return "There is no token. Run: " + command;
  }
  return response.status == 401 ? "The token has expired, or is wrong. Run: " + command
                                : "Check the account's rights";
}

}  // namespace funnel::remote
