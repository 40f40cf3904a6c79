#include "dataset.hpp"

#include <malloc.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "dataset/list_dataset.hpp"

namespace funnel::disk {

std::shared_ptr<Dataset> Dataset::open(const std::string& path, const DatasetOptions& options,
                                       const Context& context) {
  constexpr std::size_t kMostKept = 16;
  static std::mutex mutex;
  static std::vector<std::shared_ptr<Dataset>> kept;
  const std::lock_guard lock(mutex);
  for (const std::shared_ptr<Dataset>& dataset : kept) {
    if (dataset->path_ == path && dataset->options_ == options) {
      dataset->page_cache_.forget_all();
      return dataset;
    }
  }
  if (kept.size() == kMostKept) {
    // The one that is quickest to list again, and if possible not in use.
    kept.erase(std::ranges::min_element(kept, {}, [](const std::shared_ptr<Dataset>& dataset) {
      return std::pair(dataset.use_count() > 1, dataset->listing_.items.size());
    }));
  }
  return kept.emplace_back(std::make_shared<Dataset>(path, options, context));
}

Dataset::Dataset(std::string path, DatasetOptions options, const Context& context)
    : path_(std::move(path)),
      options_(std::move(options)),
      listing_(list_dataset(path_, options_, context)),
      cached_packs_(listing_, false, context),
      page_cache_(listing_, cached_packs_) {}

const OpenPacks& Dataset::packs(bool direct, const Context& context) {
  if (!direct) {
    return cached_packs_;
  }
  std::call_once(opened_directly_, [&] { direct_packs_.emplace(listing_, true, context); });
  return *direct_packs_;
}

const Description& Dataset::description(const Context& context) {
  std::call_once(described_, [&] {
    description_ = describe(listing_, context);
    malloc_trim(0);  // listing and describing leave many megabytes of freed heap
  });
  return description_;
}

}  // namespace funnel::disk
