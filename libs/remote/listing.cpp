#include "remote/listing.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "dataset/file_names.hpp"
#include "dataset/pattern_expansion.hpp"
#include "remote/download.hpp"
#include "remote/google_bucket.hpp"
#include "remote/hub_repository.hpp"
#include "remote/s3_bucket.hpp"
#include "remote/signing.hpp"
#include "remote/web_store.hpp"

namespace funnel::remote {

namespace {

// Of 1,000 keys. More would add cost and time, and nothing to a measurement of seconds.
constexpr int kMostPages = 100;

std::unique_ptr<Store> store_at(const std::string& location) {
  if (location.starts_with("s3://")) {
    return std::make_unique<S3Bucket>(location);
  }
  if (location.starts_with("gs://")) {
    return std::make_unique<GoogleBucket>(location);
  }
  if (location.starts_with("hf://")) {
    return std::make_unique<HubRepository>(location);
  }
  return std::make_unique<WebStore>(location);
}

bool is_named_as_data(std::string_view key) {
  return disk::has_shard_extension(key) || disk::has_image_extension(key);
}

enum class Extent : std::uint8_t { whole, up_to_first_data };

struct Search {
  std::string prefix;
  bool is_flat = false;
  std::function<bool(const std::string&)> matches = [](const std::string& /*key*/) { return true; };

  // As on a disk, hidden files and folders are left out, but for those that the user named.
  [[nodiscard]] bool wants(const std::string& key) const {
    return key.starts_with(prefix) && !key.ends_with('/') && matches(key) &&
           (key == prefix || !disk::is_hidden_member(key.substr(prefix.rfind('/') + 1)));
  }
};

void add_listed(RemoteDataset& dataset, Download& download, const Search& search,
                Extent extent) try {
  const Store& store = *dataset.store;
  std::optional<Object> next = store.first_page(search.prefix, search.is_flat);
  for (int pages = 0; next && pages < kMostPages; ++pages) {
    std::string body;
    for (download.open(*next); download.read(body);) {
    }
    Page page = store.read_page(*next, download.response(), body);
    std::erase_if(page.objects, [&](const Object& object) { return !search.wants(object.key); });
    std::ranges::copy(page.objects, std::back_inserter(dataset.objects));
    next = std::move(page.next);
    if (extent != Extent::whole &&
        std::ranges::any_of(page.objects, is_named_as_data, &Object::key)) {
      break;
    }
  }
  dataset.is_partial = next.has_value();
} catch (const NotFound&) {
  // The Hub's answer for a missing folder, where a bucket gives an empty listing.
  const auto& headers = download.response().headers;
  if (!headers.contains("x-error-code") || headers.at("x-error-code") != "EntryNotFound") {
    throw;
  }
}

// "train" is that folder, or else that object, or else objects such as "train-0.tar". It is never
// another folder, such as "train-x/".
void list_by_name(RemoteDataset& dataset, Download& download, Extent extent) {
  const std::string& name = dataset.store->pattern();
  const bool is_folder = name.empty() || name.ends_with('/');
  add_listed(dataset, download, {is_folder ? name : name + "/"}, extent);
  if (is_folder || !dataset.objects.empty()) {
    return;
  }
  add_listed(dataset, download, {.prefix = name, .is_flat = true}, extent);
  if (const auto exact = std::ranges::find(dataset.objects, name, &Object::key);
      exact != dataset.objects.end()) {
    dataset.objects = std::vector{*exact};
    dataset.is_partial = false;
  }
}

void list_by_pattern(RemoteDataset& dataset, Download& download, Extent extent) {
  const std::string& pattern = dataset.store->pattern();
  const std::vector<std::string> patterns = disk::expand_braces(pattern);
  // A name may hold such letters too.
  const std::string folder = pattern.ends_with('/') ? pattern : pattern + "/";
  const auto matches = [&](const std::string& key) {
    return key == pattern || key.starts_with(folder) ||
           std::ranges::any_of(patterns, [&key](const std::string& one) {
             return fnmatch(one.c_str(), key.c_str(), 0) == 0;
           });
  };
  add_listed(dataset, download,
             {.prefix = pattern.substr(0, pattern.find_first_of("*?[{")), .matches = matches},
             extent);
}

RemoteDataset listed(const std::string& location, CountTraffic count, const Limits& limits,
                     Extent extent) {
  RemoteDataset dataset{store_at(location)};
  dataset.store->count_traffic = count;
  const std::string& pattern = dataset.store->pattern();
  if (dataset.store->can_list()) {
    Download download(*dataset.store, limits);
    try {
      const bool is_name = pattern.find_first_of("*?[{") == std::string::npos;
      (is_name ? list_by_name : list_by_pattern)(dataset, download, extent);
      return dataset;
    } catch (const BadInput&) {
      // Files that are spelled out can be read without the right to list.
      if (!is_denied(download.response()) || pattern.find_first_of("*?[") != std::string::npos ||
          !is_named_as_data(pattern)) {
        throw;
      }
      dataset.objects.clear();
    }
  }
  for (std::string& key : disk::expand_braces(pattern)) {
    dataset.objects.push_back({std::move(key)});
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
        listed(location, traffic_counter(setup), Limits(setup), Extent::whole));
  }
  if (dataset->objects.empty()) {
    throw BadInput("there is no object at " + location +
                   (location.find_first_of("*?[{") != std::string::npos || location.ends_with('/')
                        ? ""
                        : ". For all folders that start so, add a *"));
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
  const std::vector<Object> objects = listed(location, count, {}, Extent::up_to_first_data).objects;
  const auto keys = [&objects](bool (*is_kind)(std::string_view)) {
    return std::ranges::count_if(objects, is_kind, &Object::key);
  };
  return keys(disk::has_shard_extension) > keys(disk::has_image_extension);
}

}  // namespace funnel::remote
