#include "remote/bucket.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <funnel/plugin.hpp>
#include <sstream>

#include "remote/signing.hpp"

namespace funnel::remote {

Bucket::Bucket(const std::string& location) : scheme_(location.substr(0, 5)) {
  const std::size_t slash = std::min(location.find('/', 5), location.size());
  bucket_ = location.substr(5, slash - 5);
  pattern_ = location.substr(std::min(slash + 1, location.size()));
  if (bucket_.empty() || percent_encoded(bucket_) != bucket_) {
    throw BadInput(fmt::format("give a dataset in a bucket as {}BUCKET/PREFIX", scheme_));
  }
}

std::string Bucket::name_of(const Object& object) const {
  return fmt::format("{}{}/{}", scheme_, bucket_, object.key);
}

std::string Bucket::path_and_query(const Object& object) {
  return "/" + percent_encoded(object.key, "/") + (object.query.empty() ? "" : "?") + object.query;
}

Object Bucket::first_page(const std::string& prefix, bool is_flat) const {
  std::map<std::string, std::string> query{{"list-type", "2"}, {"prefix", prefix}};
  if (is_flat) {
    query["delimiter"] = "/";
  }
  return {.query = query_text(query)};
}

Page Bucket::read_page(const Object& page, const Response& /*response*/,
                       const std::string& body) const try {
  std::istringstream text(body);
  boost::property_tree::ptree document;
  read_xml(text, document);
  const boost::property_tree::ptree& listing = document.get_child("ListBucketResult");
  Page read;
  for (const auto& [name, entry] : listing) {
    if (name == "Contents") {
      read.objects.push_back({entry.get("Key", ""), entry.get<std::uint64_t>("Size")});
    }
  }
  if (listing.get("IsTruncated", "") == "true") {
    // It comes first, since a signed query is sorted.
    const std::string token = "continuation-token=";
    const std::size_t rest = page.query.starts_with(token) ? page.query.find('&') + 1 : 0;
    read.next = Object{.query = token + percent_encoded(listing.get("NextContinuationToken", "")) +
                                "&" + page.query.substr(rest)};
  }
  return read;
} catch (const boost::property_tree::ptree_error&) {
  throw BadInput(fmt::format("the server's answer is not a bucket's listing. Check {}",
                             scheme_ == "s3://" ? "AWS_ENDPOINT_URL" : "STORAGE_EMULATOR_HOST"));
}

}  // namespace funnel::remote
