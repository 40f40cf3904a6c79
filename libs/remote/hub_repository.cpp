#include "remote/hub_repository.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <funnel/plugin.hpp>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "remote/signing.hpp"

namespace funnel::remote {

namespace {

// Where huggingface_hub looks for it.
std::string hub_token() {
  const std::string off = lower_case(variable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}));
  if (off == "1" || off == "on" || off == "yes" || off == "true") {
    return "";
  }
  const std::string home =
      variable({"HF_HOME"}, variable({"XDG_CACHE_HOME"}, "~/.cache") + "/huggingface");
  const std::string file = variable({"HF_TOKEN_PATH"}, home + "/token");
  return std::string(trim(variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"},
                                   read_file(absolute_from(".", file)).value_or(""))));
}

std::string take_part(std::string_view& path) {
  std::string part(path.substr(0, path.find('/')));
  path.remove_prefix(std::min(part.size() + 1, path.size()));
  return part;
}

// Only the link's query is taken, so that it cannot lead to another host.
std::string query_of_next_page(const Response& response) {
  const auto links = response.headers.find("link");
  for (const std::string& link : split(links == response.headers.end() ? "" : links->second, '<')) {
    const std::size_t query = link.find('?');
    const std::size_t end = link.find('>');
    if (query < end && mentions_any(link, {"rel=\"next\"", "rel=next"})) {
      return link.substr(query + 1, end - query - 1);
    }
  }
  return "";
}

}  // namespace

HubRepository::HubRepository(const std::string& location) : token_(hub_token()) {
  std::string_view rest = std::string_view(location).substr(5);
  const bool has_type =
      std::ranges::any_of(std::array{"datasets/", "models/", "spaces/", "buckets/"},
                          [rest](const char* start) { return rest.starts_with(start); });
  const std::string type = has_type ? take_part(rest) : "models";
  const std::string owner = take_part(rest);
  const std::string named = take_part(rest);
  const std::string name = named.substr(0, named.find('@'));
  std::string revision = name == named ? "main" : named.substr(name.size() + 1);
  // These are the only revisions whose slashes need not be written as %2F.
  if (revision == "refs" && (rest.starts_with("pr/") || rest.starts_with("convert/"))) {
    revision += "/" + take_part(rest);
    revision += "/" + take_part(rest);
  }
  if (owner.empty() || name.empty() || revision.empty() ||
      percent_encoded(owner + name) != owner + name) {
    throw BadInput("give a dataset on the Hub as hf://datasets/OWNER/NAME[@REVISION][/PREFIX]");
  }
  pattern_ = rest;
  root_ = location.substr(0, location.find_last_not_of('/', location.size() - rest.size() - 1) + 1);

  const std::string endpoint =
      checked_endpoint(variable({"HF_ENDPOINT"}, "https://huggingface.co"), "HF_ENDPOINT");
  origin_ = endpoint.substr(0, endpoint.find('/', endpoint.find("://") + 3)) + "/";
  const std::string version = type == "buckets" ? "" : "/" + percent_encoded(revision, "%");
  tree_url_ = fmt::format("{}/api/{}/{}/{}/tree{}", endpoint, type, owner, name, version);
  files_url_ = fmt::format("{}/{}{}/{}/resolve{}/", endpoint, type == "models" ? "" : type + "/",
                           owner, name, version);
}

std::string HubRepository::url_at_hub(const Object& object) const {
  if (object.query.empty()) {
    return files_url_ + percent_encoded(object.key, "/");
  }
  return tree_url_ + (object.key.empty() ? "" : "/") + percent_encoded(object.key) + "?" +
         object.query;
}

Request HubRepository::request_for(const Object& object, const std::string& range) const {
  std::string url = url_at_hub(object);
  const std::scoped_lock lock(mutex_);
  if (const auto known = resolved_.find(url); known != resolved_.end()) {
    url = known->second;
  }
  return plain_request(url, range, url.starts_with(origin_) ? token_ : "");
}

bool HubRepository::follow(const Object& object, const Response& response, int moves) const {
  const std::string url = url_at_hub(object);
  const std::string& target = response.redirect_url;
  const std::scoped_lock lock(mutex_);
  if (target.starts_with("https://") ||
      (target.starts_with("http://") && origin_.starts_with("http://"))) {
    resolved_[url] = target;
    return true;
  }
  // One that has only just been given has not expired.
  const bool may_have_expired = moves == 0 && response.status >= 400 && response.status <= 410;
  return may_have_expired && resolved_.erase(url) > 0;
}

Object HubRepository::first_page(const std::string& prefix, bool is_flat) const {
  const std::size_t slash = prefix.rfind('/');
  return {.key = prefix.substr(0, slash == std::string::npos ? 0 : slash),
          .query = is_flat ? "recursive=false" : "recursive=true"};
}

Page HubRepository::read_page(const Object& page, const Response& response,
                              const std::string& body) const try {
  Page read;
  const Json entries = Json::parse(body);
  for (const Json& entry : entries.get_ref<const Json::array_t&>()) {
    if (entry.at("type") == "file") {
      read.objects.push_back(
          {entry.at("path").get<std::string>(), entry.at("size").get<std::uint64_t>()});
    }
  }
  if (std::string query = query_of_next_page(response); !query.empty()) {
    read.next = Object{.key = page.key, .query = std::move(query)};
  }
  return read;
} catch (const Json::exception&) {
  throw BadInput("the server's answer is not a repository's listing. Check HF_ENDPOINT");
}

std::string HubRepository::hint(const Response& response, const std::string& code) const {
  if (code == "RevisionNotFound") {
    return "Check the revision, after the @";
  }
  if (code == "GatedRepo") {
    return "The repository is gated: accept its terms on its page, and set HF_TOKEN";
  }
  if (!is_denied(response) && code != "RepoNotFound") {
    return "";
  }
  // The Hub does not tell a private repository from a missing one.
  return fmt::format("Check the name, which for a dataset starts with hf://datasets/. {}",
                     token_.empty() ? "If it is private, set HF_TOKEN"
                                    : "Check too that the token is valid, and may read it");
}

}  // namespace funnel::remote
