// gs://, by Cloud Storage's XML API. The token is the user's to fetch: gcloud asks the metadata
// service whether it is on Compute Engine, even with check_gce_metadata off.
#pragma once

#include <string>

#include "remote/bucket.hpp"

namespace funnel::remote {

class GoogleBucket final : public Bucket {
 public:
  explicit GoogleBucket(const std::string& location);

  [[nodiscard]] Request request_for(const Object& object, const std::string& range) const override;

 private:
  [[nodiscard]] std::string hint(const Response& response, const std::string& code) const override;

  std::string endpoint_;
  std::string token_;
  // The one that pays, where the bucket charges its readers.
  std::string project_;
};

}  // namespace funnel::remote
