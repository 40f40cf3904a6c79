// The files in ~/.aws, which are in the format of Python's configparser.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace funnel::remote {

// A setting that is indented below another is named as in "s3.addressing_style".
using AwsSection = std::map<std::string, std::string>;

// Of [KIND NAME] or [NAME]. Nothing if the file or the section is missing.
std::optional<AwsSection> read_aws_section(const std::string& file, const std::string& kind,
                                           const std::string& name);

}  // namespace funnel::remote
