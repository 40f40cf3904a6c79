// The source that makes one request for each item.
#include <algorithm>
#include <funnel/plugin.hpp>

#include "base/url.hpp"
#include "dataset/file_names.hpp"
#include "dataset/glob.hpp"
#include "dataset/kinds/placeholder.hpp"
#include "remote/download.hpp"
#include "remote/listing.hpp"

namespace funnel::remote {

namespace {

std::string location_of(const Setup& setup) {
  if (setup->dataset_path == nullptr || !is_url(setup->dataset_path)) {
    throw BadInput("it reads s3://, gs://, hf:// or a URL. For local files, use disk_read");
  }
  return setup->dataset_path;
}

class ObjectRead {
 public:
  static Declaration declare() {
    return {.stage = "object_read",
            .backend = "curl",
            .help = "Reads objects from a bucket or a web server, with one request for each.",
            .role = FUNNEL_ROLE_SOURCE,
            .resource = FUNNEL_RESOURCE_NETWORK,
            .flags = FUNNEL_TRAIT_READS_DATASET,
            .gives = FUNNEL_KIND_BYTES,
            .params = Limits::declared_after(
                {Param::text("include", nullptr,
                             "a glob of the objects that are items; by default, those in a "
                             "bucket that are named as images, or every URL")
                     .optional()})};
  }

  struct Shared {
    explicit Shared(const Setup& setup)
        : dataset(open_dataset(location_of(setup), setup)), has_include(setup.has("include")) {
      const disk::Glob include(has_include ? setup.text("include") : "");
      std::ranges::copy_if(dataset->objects, std::back_inserter(items), [&](const Object& object) {
        return include.is_set()
                   ? include.matches(object.key)
                   : !dataset->store->can_list() || disk::has_image_extension(object.key);
      });
      if (const auto other =
              std::ranges::find_if(dataset->objects, disk::has_other_image_extension, &Object::key);
          !include.is_set() && dataset->store->can_list() && other != dataset->objects.end()) {
        setup.warn("items_left_out",
                   disk::kOtherImageLeftOut + dataset->store->name_of(*other) + ".");
      }
      if (items.empty()) {
        throw BadInput((include.is_set()
                            ? "no object matches \"include\", which is " + include.text()
                            : "no object is named as an image") +
                       ". The first is " + dataset->store->name_of(dataset->objects.front()) +
                       ". Set \"include\" for other data, or use stream_read for tar shards");
      }
    }

    void describe_dataset(const Context& /*context*/, funnel_dataset& described) {
      describe_objects(items, fingerprint, described);
      // The store may serve an object faster the second time.
      described.flags = FUNNEL_DATASET_CACHE_IS_UNMANAGED;
    }
    [[nodiscard]] std::string item_name(std::uint64_t id) const {
      return dataset->store->name_of(items[id]);
    }
    [[nodiscard]] std::uint64_t item_bytes(std::uint64_t id) const noexcept {
      return items[id].bytes;
    }

    std::shared_ptr<const RemoteDataset> dataset;
    bool has_include;
    std::vector<Object> items;
    std::string fingerprint;
  };

  ObjectRead(const Setup& setup, Shared& shared)
      : shared_(&shared), download_(*shared.dataset->store, Limits(setup)) {}

  void process(const Call& call) {
    const Object& object = shared_->items[call.id()];
    body_.clear();
    try {
      for (download_.open(object); download_.read(body_);) {
      }
    } catch (const NotFound&) {
      skip(object, "it does not exist (HTTP 404)");
    }
    // With "include", web pages may be the data.
    if (const char* found = shared_->has_include ? placeholder_for(object.key, body_)
                                                 : placeholder_for_download(object.key, body_)) {
      skip(object, std::string("it is ") + found);
    }
    skipped_ = 0;
    std::ranges::copy(body_, call.output(bytes_format(std::ssize(body_))).as<char>().begin());
    call.add_counter(FUNNEL_COUNTER_BYTES, static_cast<double>(body_.size()));
    report_waits(download_, call);
  }

 private:
  // A wrong URL must not cost thousands of requests.
  [[noreturn]] void skip(const Object& object, const std::string& reason) {
    constexpr int kMostInARow = 20;
    if (++skipped_ == kMostInARow) {
      throw BadInput(std::to_string(kMostInARow) + " objects in a row were no data. The last was " +
                     shared_->dataset->store->name_of(object) + ": " + reason);
    }
    throw Skip(reason);
  }

  const Shared* shared_;
  Download download_;
  std::string body_;
  int skipped_ = 0;
};

}  // namespace

}  // namespace funnel::remote

FUNNEL_PLUGIN(funnel::remote::ObjectRead)
