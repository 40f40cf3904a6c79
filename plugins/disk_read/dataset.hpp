#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "dataset/dataset_options.hpp"
#include "dataset/listing.hpp"
#include "description.hpp"
#include "funnel/cpp/context.hpp"
#include "open_packs.hpp"
#include "page_cache.hpp"

namespace funnel::disk {

class Dataset {
 public:
  // Every sweep point opens its dataset, so the process keeps those that it has listed. Entries
  // that are open at once share one, as they share the page cache.
  static std::shared_ptr<Dataset> open(const std::string& path, const DatasetOptions& options,
                                       const Context& context);

  Dataset(std::string path, DatasetOptions options, const Context& context);

  [[nodiscard]] const Listing& listing() const { return listing_; }
  // For reads through the page cache.
  [[nodiscard]] const OpenPacks& cached_packs() const { return cached_packs_; }
  const OpenPacks& packs(bool direct, const Context& context);
  PageCache& page_cache() { return page_cache_; }
  const Description& description(const Context& context);

 private:
  std::string path_;
  DatasetOptions options_;
  Listing listing_;
  OpenPacks cached_packs_;
  std::once_flag opened_directly_;
  std::optional<OpenPacks> direct_packs_;
  PageCache page_cache_;
  std::once_flag described_;
  Description description_;
};

}  // namespace funnel::disk
