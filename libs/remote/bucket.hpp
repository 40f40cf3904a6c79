// What S3 and Google Cloud Storage share: their names, and their listings in XML.
#pragma once

#include <string>

#include "remote/store.hpp"

namespace funnel::remote {

class Bucket : public Store {
 public:
  // From SCHEME://BUCKET/PREFIX. Throws BadInput.
  explicit Bucket(const std::string& location);

  [[nodiscard]] const std::string& pattern() const final { return pattern_; }
  [[nodiscard]] std::string name_of(const Object& object) const final;
  [[nodiscard]] bool can_list() const final { return true; }
  [[nodiscard]] Object first_page(const std::string& prefix, bool is_flat) const final;
  [[nodiscard]] Page read_page(const Object& page, const Response& response,
                               const std::string& body) const final;

 protected:
  [[nodiscard]] const std::string& bucket() const { return bucket_; }
  // What follows the bucket in a URL.
  static std::string path_and_query(const Object& object);

 private:
  std::string scheme_;
  std::string bucket_;
  std::string pattern_;
};

}  // namespace funnel::remote
