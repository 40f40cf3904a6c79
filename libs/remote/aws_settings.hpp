// What the usual AWS variables and profile files say. A metadata service is never asked.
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
  std::string addressing_style;
  bool requester_pays = false;
  // That matters only once a request is refused, since the bucket may be public.
  bool tool_failed = false;
};

// May run the aws tool, or the profile's credential_process. Throws BadInput.
AwsSettings read_aws_settings();

}  // namespace funnel::remote
