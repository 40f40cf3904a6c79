// hf://, a repository or bucket on the Hugging Face Hub.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "remote/store.hpp"

namespace funnel::remote {

class HubRepository final : public Store {
 public:
  // From hf://[TYPE/]OWNER/NAME[@REVISION][/PREFIX]. Throws BadInput.
  explicit HubRepository(const std::string& location);

  [[nodiscard]] const std::string& pattern() const override { return pattern_; }
  [[nodiscard]] std::string name_of(const Object& object) const override {
    return root_ + "/" + object.key;
  }
  [[nodiscard]] Request request_for(const Object& object, const std::string& range) const override;
  // The Hub rations its redirects to where a file is stored, so each is kept until it expires.
  [[nodiscard]] bool follow(const Object& object, const Response& response,
                            int moves) const override;

  [[nodiscard]] bool can_list() const override { return true; }
  [[nodiscard]] Object first_page(const std::string& prefix, bool is_flat) const override;
  [[nodiscard]] Page read_page(const Object& page, const Response& response,
                               const std::string& body) const override;

 private:
  [[nodiscard]] std::string hint(const Response& response, const std::string& code) const override;
  [[nodiscard]] std::string url_at_hub(const Object& object) const;

  // The location, cut in two.
  std::string root_;
  std::string pattern_;
  // Only what starts with the origin gets the token.
  std::string origin_;
  std::string token_;
  std::string tree_url_;
  std::string files_url_;
  mutable std::mutex mutex_;
  // From a URL at the Hub to where it led.
  mutable std::map<std::string, std::string> resolved_;
};

}  // namespace funnel::remote
