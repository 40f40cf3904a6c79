#include "remote/aws_settings.hpp"

#include <algorithm>
#include <array>
#include <funnel/plugin.hpp>

#include "base/clock.hpp"
#include "base/command.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "remote/aws_config.hpp"
#include "remote/store.hpp"

namespace funnel::remote {

namespace {

std::string aws_config_file() { return variable({"AWS_CONFIG_FILE"}, "~/.aws/config"); }

AwsSection read_profile() {
  const std::string name = variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default");
  const auto in_config = read_aws_section(aws_config_file(), "profile", name);
  const auto in_credentials = read_aws_section(
      variable({"AWS_SHARED_CREDENTIALS_FILE"}, "~/.aws/credentials"), "profile", name);
  if (!in_config && !in_credentials && name != "default") {
    throw BadInput("there is no AWS profile " + in_quotes(name));
  }
  AwsSection profile = in_credentials.value_or(AwsSection());
  profile.merge(in_config.value_or(AwsSection()));
  return profile;
}

std::string configured_endpoint(AwsSection& profile) {
  if (lower_case(variable({"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"},
                          profile["ignore_configured_endpoint_urls"])) == "true") {
    return "";
  }
  std::string url = variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (const std::string name = profile["services"]; url.empty() && !name.empty()) {
    auto services = read_aws_section(aws_config_file(), "services", name);
    if (!services) {
      throw BadInput("the AWS profile needs the section [services " + name + "], which is missing");
    }
    url = (*services)["s3.endpoint_url"];
  }
  // The last is where awscli-plugin-endpoint has it, which several stores' guides use.
  for (const char* key : {"endpoint_url", "s3.endpoint_url"}) {
    url = url.empty() ? profile[key] : url;
  }
  return url.empty() ? ""
                     : checked_endpoint(url, "AWS_ENDPOINT_URL, or the profile's endpoint_url,");
}

// False if it fails. What it prints is never quoted, since that may hold a key.
bool take_credentials_from(const std::vector<std::string>& command, AwsSettings& settings) {
  const Finished finished = run_until(wall_seconds() + 60, command);
  const Json given = Json::parse(finished.output, nullptr, false);
  const auto text = [&given](const char* key) {
    return given.is_object() && given.value(key, Json()).is_string() ? given[key].get<std::string>()
                                                                     : "";
  };
  if (finished.status != 0 || text("AccessKeyId").empty()) {
    return false;
  }
  settings.access_key = text("AccessKeyId");
  settings.secret_key = text("SecretAccessKey");
  settings.session_token = text("SessionToken");
  return true;
}

bool needs_aws_tool(const AwsSection& profile) {
  return !variable({"AWS_WEB_IDENTITY_TOKEN_FILE"}).empty() ||
         std::ranges::any_of(
             std::array{"role_arn", "sso_session", "sso_start_url", "login_session"},
             [&profile](const char* key) { return profile.contains(key); });
}

// These variables keep AWS's tools from a container's and an instance's metadata service.
std::vector<std::string> without_metadata(std::vector<std::string> command) {
  command.insert(command.begin(), {"env", "-u", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "-u",
                                   "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                                   "AWS_EC2_METADATA_DISABLED=true", "AWS_CLI_AUTO_PROMPT=off"});
  return command;
}

void find_credentials(AwsSection& profile, AwsSettings& settings) {
  if (needs_aws_tool(profile)) {
    settings.tool_failed = !take_credentials_from(
        without_metadata({"aws", "configure", "export-credentials"}), settings);
    if (!settings.tool_failed) {
      return;
    }
  }
  if (profile.contains("aws_access_key_id")) {
    settings.access_key = profile["aws_access_key_id"];
    settings.secret_key = profile["aws_secret_access_key"];
    settings.session_token = profile["aws_session_token"];
  } else if (profile.contains("credential_process") &&
             !take_credentials_from(without_metadata({"sh", "-c", profile["credential_process"]}),
                                    settings)) {
    throw BadInput(
        "the AWS profile's credential_process failed, or printed no AccessKeyId. Run it by itself "
        "to see why");
  }
}

}  // namespace

AwsSettings read_aws_settings() {
  AwsSection profile = read_profile();
  AwsSettings settings{
      .access_key = variable({"AWS_ACCESS_KEY_ID"}),
      .secret_key = variable({"AWS_SECRET_ACCESS_KEY"}),
      .session_token = variable({"AWS_SESSION_TOKEN"}),
      .region = variable({"AWS_REGION", "AWS_DEFAULT_REGION"},
                         profile["region"].empty() ? "us-east-1" : profile["region"]),
      .endpoint = configured_endpoint(profile),
      .addressing_style = profile["s3.addressing_style"],
      .requester_pays = variable({"AWS_REQUEST_PAYER"}) == "requester"};
  if (settings.access_key.empty()) {
    find_credentials(profile, settings);
  }
  if (settings.access_key.empty() != settings.secret_key.empty()) {
    throw BadInput("the AWS credentials have only one of the access key and the secret key");
  }
  return settings;
}

}  // namespace funnel::remote
