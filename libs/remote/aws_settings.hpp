// What the usual AWS variables and profile files say. An instance's metadata service is never
// asked.
#pragma once

#include <string>

namespace funnel::remote {

struct AwsSettings {
  // Empty if none were found. Requests are then anonymous.
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string region;
  // Empty for AWS itself.
  std::string endpoint;
};

// Runs the profile's credential_process, if it has one. Throws BadInput.
AwsSettings read_aws_settings();

}  // namespace funnel::remote
