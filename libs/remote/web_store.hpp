// Objects that URLs name.
#pragma once

#include <string>

#include "base/url.hpp"
#include "remote/signing.hpp"
#include "remote/store.hpp"

namespace funnel::remote {

class WebStore final : public Store {
 public:
  explicit WebStore(const std::string& url)
      : pattern_(url.substr(0, url.find('?'))), query_(url.substr(pattern_.size())) {}

  [[nodiscard]] const std::string& pattern() const override { return pattern_; }
  [[nodiscard]] std::string name_of(const Object& object) const override {
    return without_secrets(object.key);
  }
  [[nodiscard]] Request request_for(const Object& object, const std::string& range) const override {
    // What is encoded already stays as it is.
    Request request =
        plain_request(percent_encoded(object.key, "%/:@[]!$&'()*+,;=") + query_, range);
    request.may_redirect = true;
    return request;
  }

 private:
  [[nodiscard]] std::string hint(const Response& response, const std::string& code) const override {
    return is_denied(response) || code == "ExpiredToken" ? "A signed URL may have expired" : "";
  }

  std::string pattern_;
  std::string query_;
};

}  // namespace funnel::remote
