#include "remote/aws_settings.hpp"

#include <cstdlib>
#include <funnel/plugin.hpp>
#include <map>

#include "base/clock.hpp"
#include "base/command.hpp"
#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace funnel::remote {

namespace {

using Profile = std::map<std::string, std::string>;

// The first that is set, or else the fallback.
std::string variable(std::initializer_list<const char*> names, const std::string& fallback = "") {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') {
      return value;
    }
  }
  return fallback;
}

// False if the file has no such section.
bool read_section(const std::string& file, const std::string& name, Profile& profile) {
  bool found = false;
  bool inside = false;
  for (const std::string& raw :
       split(to_utf8(read_file(absolute_from(".", file)).value_or("")), '\n')) {
    const std::string line(trim(raw));
    if (line.starts_with('[')) {
      const std::string section(trim(line.substr(1, line.find(']') - 1)));
      inside =
          section == name || (section.starts_with("profile ") && trim(section.substr(8)) == name);
      found = found || inside;
    } else if (const std::size_t equals = line.find('='); inside && equals != std::string::npos) {
      profile[lower_case(std::string(trim(line.substr(0, equals))))] =
          trim(line.substr(equals + 1));
    }
  }
  return found;
}

// Its output is never quoted, since it may hold a key.
void run_credential_process(const std::string& command, AwsSettings& settings) {
  const Finished finished = run_until(wall_seconds() + 60, {"sh", "-c", command});
  const Json given = Json::parse(finished.output, nullptr, false);
  const auto text = [&given](const char* key) {
    return given.is_object() && given.value(key, Json()).is_string() ? given[key].get<std::string>()
                                                                     : "";
  };
  settings.access_key = text("AccessKeyId");
  settings.secret_key = text("SecretAccessKey");
  settings.session_token = text("SessionToken");
  if (finished.status != 0 || settings.access_key.empty()) {
    throw BadInput(
        "the AWS profile's credential_process failed, or printed no AccessKeyId. Run it by itself "
        "to see why");
  }
}

}  // namespace

AwsSettings read_aws_settings() {
  const std::string name = variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default");
  Profile profile;
  const bool in_config =
      read_section(variable({"AWS_CONFIG_FILE"}, "~/.aws/config"), name, profile);
  if (!read_section(variable({"AWS_SHARED_CREDENTIALS_FILE"}, "~/.aws/credentials"), name,
                    profile) &&
      !in_config && name != "default") {
    throw BadInput("there is no AWS profile " + in_quotes(name));
  }
  AwsSettings settings{
      variable({"AWS_ACCESS_KEY_ID"}), variable({"AWS_SECRET_ACCESS_KEY"}),
      variable({"AWS_SESSION_TOKEN"}),
      variable({"AWS_REGION", "AWS_DEFAULT_REGION"},
               profile["region"].empty() ? "us-east-1" : profile["region"]),
      variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, profile["endpoint_url"])};
  if (settings.access_key.empty() && profile.contains("aws_access_key_id")) {
    settings.access_key = profile["aws_access_key_id"];
    settings.secret_key = profile["aws_secret_access_key"];
    settings.session_token = profile["aws_session_token"];
  } else if (settings.access_key.empty() && profile.contains("credential_process")) {
    run_credential_process(profile["credential_process"], settings);
  }
  if (settings.access_key.empty() != settings.secret_key.empty()) {
    throw BadInput("the AWS credentials have only one of the access key and the secret key");
  }
  return settings;
}

}  // namespace funnel::remote
