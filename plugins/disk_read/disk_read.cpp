// The source that reads a dataset's files, from the page cache or from storage.
#include <memory>
#include <optional>
#include <string>

#include "base/url.hpp"
#include "dataset.hpp"
#include "funnel/plugin.hpp"
#include "read_item.hpp"
#include "storage.hpp"

namespace funnel::disk {

namespace {

// The rest is left for the pipeline's buffers and for other programs.
constexpr double kShareOfCacheForDataset = 0.8;

std::string dataset_path(const Setup& setup) {
  if (setup->dataset_path == nullptr || *setup->dataset_path == '\0') {
    throw BadInput("there is no dataset to read");
  }
  if (is_url(setup->dataset_path)) {
    throw BadInput("it reads local files. For a remote dataset, use object_read or stream_read");
  }
  return setup->dataset_path;
}

void warn_of_unreadable_folders(const Listing& listing, const Context& context) {
  if (listing.unreadable_folders.any()) {
    context.warn("unreadable_folder", "Left out a folder that cannot be listed, " +
                                          listing.unreadable_folders.text() + ".");
  }
}

void report_dataset(const Dataset& dataset, const Context& context) {
  context.fact("dataset_format", dataset.listing().format_name());
  warn_of_unreadable_folders(dataset.listing(), context);
  for (const Warning& warning : dataset.listing().warnings) {
    context.warn(warning.id.c_str(), warning.message);
  }
}

// While it lives, the file is this thread's alone.
class ColdRead {
 public:
  ColdRead(PageCache& cache, std::uint64_t id) : cache_(&cache), id_(id) {
    cache.begin_cold_read(id);
  }
  ~ColdRead() { cache_->end_cold_read(id_); }
  ColdRead(const ColdRead&) = delete;
  ColdRead& operator=(const ColdRead&) = delete;

 private:
  PageCache* cache_;
  std::uint64_t id_;
};

class DiskRead {
 public:
  static Declaration declare() {
    return {
        .stage = "disk_read",
        .backend = "posix",
        .help = "Reads the images of a folder tree, tar shards, an LMDB or a list.",
        .role = FUNNEL_ROLE_SOURCE,
        .resource = FUNNEL_RESOURCE_DISK,
        .flags = FUNNEL_TRAIT_READS_DATASET,
        .gives = FUNNEL_KIND_BYTES,
        .params = {
            Param::text("cache", "auto",
                        "warm reads from memory, cold from storage, direct with "
                        "O_DIRECT; auto is warm if the dataset fits in memory")
                .choices({"auto", "cold", "warm", "direct"}),
            Param::text("include", nullptr,
                        "a glob of the files or members that are items, of any kind; by default, "
                        "those named as images")
                .optional(),
            Param::path("root", nullptr, "for a list: the folder that its names start from")
                .optional(),
            Param::text("extension", nullptr, "for a list: what to add to each name, such as .jpg")
                .optional(),
            Param::text("path_column", nullptr,
                        "for a list: the column of names, by its heading or its number from 1")
                .optional(),
            Param::text("label_column", nullptr, "for a list: the column of labels, likewise")
                .optional()}};
  }

  struct Shared {
    explicit Shared(const Setup& setup)
        : dataset(Dataset::open(dataset_path(setup),
                                DatasetOptions::from([&setup](const char* key) {
                                  return setup.has(key) ? setup.text(key) : "";
                                }),
                                setup)),
          fits_in_memory(static_cast<double>(dataset->page_cache().footprint_bytes()) <=
                         kShareOfCacheForDataset * static_cast<double>(setup->cache_bytes)),
          counts_storage_bytes(storage_reads_are_counted(dataset->listing())) {
      std::string mode = setup.text("cache");
      automatic = mode == "auto";
      if (automatic) {
        mode = fits_in_memory ? "warm" : "cold";
      }
      cache = mode == "warm" ? FUNNEL_CACHE_WARM : FUNNEL_CACHE_COLD;
      direct = mode == "direct";
      if (direct) {
        require_direct_reads(dataset->listing());
      }
      setup.fact("cache", mode);
      report_dataset(*dataset, setup);
      packs = &dataset->packs(direct, setup);
      if (!packs->are_all_open()) {
        setup.warn("shards_reopened",
                   "There are too many shards to keep open, so some are opened for every item. "
                   "Raise the limit on open files (ulimit -Hn), or give fewer shards.");
      }
    }

    void describe_dataset(const Context& context, funnel_dataset& described) {
      const Description& description = dataset->description(context);
      described.flags = automatic ? FUNNEL_DATASET_TIME_BOTH_CACHES : 0;
      described.count = dataset->listing().items.size();
      described.total_bytes = description.total_bytes;
      described.median_bytes = description.median_bytes;
      described.median_width = description.median_width;
      described.median_height = description.median_height;
      described.fingerprint = description.fingerprint.c_str();
      described.cache = cache;
      context.fact(FUNNEL_FACT_LARGEST_ITEMS, description.largest_items);
      profiler = &*description.profiler;
    }

    void describe_profile(funnel_profile& profile) const noexcept { profiler->describe(profile); }

    [[nodiscard]] std::string item_name(std::uint64_t id) const {
      std::string path;
      dataset->listing().path(id, path);
      return path;
    }

    [[nodiscard]] std::uint64_t item_bytes(std::uint64_t id) const noexcept {
      return dataset->listing().items[id].bytes;
    }

    std::shared_ptr<Dataset> dataset;
    bool fits_in_memory;
    bool counts_storage_bytes;
    const OpenPacks* packs = nullptr;  // for cold reads
    bool automatic = false;
    const Profiler* profiler = nullptr;
    bool direct = false;
    std::uint32_t cache = FUNNEL_CACHE_UNSPECIFIED;
  };

  DiskRead(const Setup& /*setup*/, Shared& shared)
      : shared_(&shared),
        reader_(shared.dataset->listing()),
        page_cache_(&shared.dataset->page_cache()),
        cold_(shared.cache == FUNNEL_CACHE_COLD) {}

  void before_slice(const Slice& slice) {
    cold_ = (slice->cache == FUNNEL_CACHE_UNSPECIFIED ? shared_->cache : slice->cache) ==
            FUNNEL_CACHE_COLD;
    for (const std::uint64_t id : slice.ids()) {
      // Since the last slice, another program may have read an evicted file, and a dataset that
      // outgrows the cache may have pushed a loaded one out.
      if (cold_ || !shared_->fits_in_memory) {
        page_cache_->forget(id);
      }
      if (cold_) {
        page_cache_->make_cold(id);
      } else {
        page_cache_->make_warm(id);
      }
    }
  }

  void before_item(const Call& call) {
    packs().require_unchanged(call.id());
    if (cold_) {
      cold_read_.emplace(*page_cache_, call.id());
    } else {
      page_cache_->make_warm(call.id());
    }
  }

  void process(const Call& call) {
    try {
      reader_.read(packs(), {cold_ && shared_->direct, shared_->counts_storage_bytes}, call);
    } catch (...) {
      cold_read_.reset();
      throw;
    }
    cold_read_.reset();
    if (!cold_ && !shared_->fits_in_memory) {
      page_cache_->forget(call.id());  // it may be pushed out before it is drawn again
    }
  }

 private:
  [[nodiscard]] const OpenPacks& packs() const {
    return cold_ ? *shared_->packs : shared_->dataset->cached_packs();
  }

  const Shared* shared_;
  ItemReader reader_;
  PageCache* page_cache_;
  bool cold_;  // in this slice
  std::optional<ColdRead> cold_read_;
};

}  // namespace

}  // namespace funnel::disk

FUNNEL_PLUGIN(funnel::disk::DiskRead)
