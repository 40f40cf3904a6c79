#include "remote/listing.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <map>
#include <mutex>
#include <sstream>

#include "base/text.hpp"
#include "dataset/file_names.hpp"
#include "dataset/pattern_expansion.hpp"
#include "remote/download.hpp"
#include "remote/signing.hpp"

namespace funnel::remote {

namespace {

namespace tree = boost::property_tree;

// Of 1,000 keys. More would add cost and time, and nothing to a measurement of seconds.
constexpr int kMostPages = 100;

tree::ptree page_of(Store& store, Download& download, const Object& request) {
  std::string body;
  for (bool may_move = true;; may_move = false) {
    try {
      for (download.open(request); download.read(body);) {
      }
      break;
    } catch (const BadInput&) {
      if (!may_move || !store.follow_region(download.response())) {
        throw;
      }
    }
  }
  std::istringstream text(body);
  tree::ptree page;
  tree::read_xml(text, page);
  return page.get_child("ListBucketResult");
}

void list_bucket(RemoteDataset& dataset, const Limits& limits, int most_pages) try {
  const std::string pattern = dataset.store.pattern();
  const std::size_t wildcard = pattern.find_first_of("*?[{");
  const std::vector<std::string> patterns = disk::expand_braces(pattern);
  const auto is_wanted = [&](const std::string& key) {
    return wildcard == std::string::npos || key.starts_with(pattern) ||
           std::ranges::any_of(patterns, [&key](const std::string& one) {
             return fnmatch(one.c_str(), key.c_str(), 0) == 0;
           });
  };
  Object request{.query = {{"list-type", "2"}, {"prefix", pattern.substr(0, wildcard)}}};
  Download download(dataset.store, limits);
  dataset.is_partial = true;
  for (int pages = 0; dataset.is_partial && pages < most_pages; ++pages) {
    const tree::ptree page = page_of(dataset.store, download, request);
    for (const auto& [name, entry] : page) {
      if (const std::string key = entry.get("Key", "");
          name == "Contents" && !key.ends_with('/') && is_wanted(key)) {
        dataset.objects.push_back({key, entry.get<std::uint64_t>("Size")});
      }
    }
    request.query["continuation-token"] = page.get("NextContinuationToken", "");
    dataset.is_partial = page.get("IsTruncated", "") == "true";
  }
  // "train" means that folder or object if there is one, and not "train2" as well.
  const auto is_beside = [&pattern](const Object& object) {
    return object.key != pattern && !object.key.starts_with(pattern + "/");
  };
  if (!std::ranges::all_of(dataset.objects, is_beside)) {
    std::erase_if(dataset.objects, is_beside);
  }
} catch (const tree::ptree_error&) {
  throw BadInput("the server's answer is not an S3 listing. Check AWS_ENDPOINT_URL");
}

RemoteDataset listed(const std::string& location, CountTraffic count, const Limits& limits,
                     int most_pages) {
  RemoteDataset dataset{Store(location, count)};
  if (dataset.store.is_s3()) {
    list_bucket(dataset, limits, most_pages);
    return dataset;
  }
  for (std::string& url : disk::expand_braces(dataset.store.pattern())) {
    dataset.objects.push_back({std::move(url)});
  }
  return dataset;
}

}  // namespace

std::shared_ptr<const RemoteDataset> open_dataset(const std::string& location, const Setup& setup) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const RemoteDataset>> kept;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const RemoteDataset>& dataset = kept[location];
  if (!dataset) {
    setup.progress("listing the dataset");
    dataset = std::make_shared<RemoteDataset>(
        listed(location, traffic_counter(setup), Limits(setup), kMostPages));
  }
  if (dataset->objects.empty()) {
    throw BadInput("there is no object at " + location);
  }
  if (dataset->is_partial) {
    setup.warn(
        "listing_partial",
        fmt::format(
            "Only the first {} objects were listed. The dataset's size and epoch are of those.",
            with_commas(1000 * kMostPages)));
  }
  return dataset;
}

void describe_objects(const std::vector<Object>& objects, std::string& digest,
                      funnel_dataset& dataset) {
  std::vector<std::uint64_t> sizes;
  std::string summary;
  for (const Object& object : objects) {
    sizes.push_back(object.bytes);
    dataset.total_bytes += object.bytes;
    summary += fmt::format("{} {}\n", object.key.substr(object.key.rfind('/') + 1), object.bytes);
  }
  std::ranges::sort(sizes);
  digest = sha256_text(summary).substr(0, 32);
  dataset.count = objects.size();
  dataset.median_bytes = sizes[sizes.size() / 2];
  dataset.fingerprint = digest.c_str();
}

bool holds_shards(const std::string& location, CountTraffic count) {
  const std::vector<Object> objects = listed(location, count, {}, 1).objects;
  const auto keys = [&objects](bool (*is_kind)(std::string_view)) {
    return std::ranges::count_if(objects, is_kind, &Object::key);
  };
  return keys(disk::has_shard_extension) > keys(disk::has_image_extension);
}

}  // namespace funnel::remote
