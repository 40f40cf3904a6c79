// s3://, at AWS or at a store that speaks its protocol.
#pragma once

#include <mutex>
#include <string>

#include "remote/aws_settings.hpp"
#include "remote/bucket.hpp"

namespace funnel::remote {

class S3Bucket final : public Bucket {
 public:
  explicit S3Bucket(const std::string& location) : Bucket(location), aws_(read_aws_settings()) {}

  [[nodiscard]] Request request_for(const Object& object, const std::string& range) const override;
  // To the bucket's region.
  [[nodiscard]] bool follow(const Object& object, const Response& response,
                            int moves) const override;

 private:
  [[nodiscard]] std::string hint(const Response& response, const std::string& code) const override;
  [[nodiscard]] AwsSettings settings() const;

  mutable std::mutex mutex_;
  mutable AwsSettings aws_;
  mutable bool has_moved_ = false;
};

}  // namespace funnel::remote
