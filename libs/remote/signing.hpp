// AWS Signature Version 4. libcurl's own does not encode or sort as S3 does before version 8.
#pragma once

#include <ctime>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "remote/aws_settings.hpp"

namespace funnel::remote {

// Every byte but A-Z, a-z, 0-9, "-._~" and those of `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");
// Encoded and sorted, as both the URL and the signature need it.
std::string query_text(const std::map<std::string, std::string>& query);

struct SignedGet {
  std::string host;
  // Both are encoded already.
  std::string path;
  std::string query;
  // Beyond the signature's own. By their names in lower case.
  std::map<std::string, std::string> headers;
};

// All the request's headers, as "name: value".
std::vector<std::string> signed_headers(SignedGet request, const AwsSettings& settings,
                                        std::time_t now);

std::string sha256_text(std::string_view text);

}  // namespace funnel::remote
