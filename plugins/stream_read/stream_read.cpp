// The source that reads tar shards from start to end, as WebDataset does.
#include <algorithm>
#include <filesystem>
#include <funnel/plugin.hpp>
#include <mutex>
#include <set>

#include "base/counted_reads.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/url.hpp"
#include "dataset/file_names.hpp"
#include "dataset/glob.hpp"
#include "dataset/kinds/path_pattern.hpp"
#include "dataset/pattern_expansion.hpp"
#include "remote/listing.hpp"
#include "shard_reader.hpp"

namespace funnel::stream {

namespace {

namespace fs = std::filesystem;
using remote::Object;

// An id is the shard's index, and then the item's number within it.
constexpr unsigned kNumberBits = 32;
constexpr std::int64_t kLargestItem = std::int64_t{1} << 30U;

std::vector<Object> local_shards(const std::string& path) {
  std::vector<std::string> files{path};
  if (fs::is_directory(path)) {
    files.clear();
    for (const auto& entry : fs::recursive_directory_iterator(path)) {
      if (disk::has_shard_extension(entry.path().native()) &&
          !disk::is_hidden_member(entry.path().lexically_relative(path).native())) {
        files.push_back(entry.path());
      }
    }
    std::ranges::sort(files);
  } else if (const auto folder = folder_of_pattern(path)) {
    files = disk::files_matching(path, *folder);
  }
  std::vector<Object> shards;
  shards.reserve(files.size());
  for (const std::string& file : files) {
    shards.push_back({file, fs::file_size(file)});
  }
  return shards;
}

class StreamRead {
 public:
  static Declaration declare() {
    return {
        .stage = "stream_read",
        .backend = "libarchive",
        .help =
            "Reads tar shards from start to end, also compressed ones, from a disk, a bucket or a "
            "web server.",
        .role = FUNNEL_ROLE_SOURCE,
        .resource = FUNNEL_RESOURCE_DISK,
        .flags = FUNNEL_TRAIT_READS_DATASET,
        .gives = FUNNEL_KIND_BYTES,
        .params = remote::Limits::declared_after(
            {Param::text("include", nullptr,
                         "a glob of the members that are items; by default, those named as images")
                 .optional(),
             Param::integer("shuffle", "100", "the items in each worker's shuffle buffer")
                 .range(0, 1e6)
                 .tuning()})};
  }

  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& /*output*/) {
    if (setup->dataset_path != nullptr && is_url(setup->dataset_path)) {
      traits.resource = FUNNEL_RESOURCE_NETWORK;
    }
  }

  struct Shared {
    explicit Shared(const Setup& setup)
        : path(setup->dataset_path == nullptr ? "" : setup->dataset_path),
          include(setup.has("include") ? setup.text("include") : "") {
      if (is_url(path)) {
        dataset = remote::open_dataset(path, setup);
        std::ranges::copy_if(dataset->objects, std::back_inserter(shards),
                             [this](const Object& object) {
                               return dataset->objects.size() == 1 || !dataset->store->can_list() ||
                                      disk::has_shard_extension(object.key);
                             });
      } else {
        shards = local_shards(path);
      }
      if (shards.empty()) {
        throw BadInput("there is no tar shard at " + path);
      }
    }

    void describe_dataset(const Context& context, funnel_dataset& described) {
      remote::describe_objects(shards, fingerprint, described);
      // Those are of the shards, and not of their items.
      described.count = described.median_bytes = 0;
      context.fact(
          FUNNEL_FACT_DESCRIPTION,
          counted(static_cast<double>(shards.size()), "shard") +
              (described.total_bytes > 0
                   ? " of " + bytes_text(static_cast<double>(described.total_bytes)) + " in all"
                   : ""));
    }
    [[nodiscard]] std::uint64_t stream_parts() const noexcept { return shards.size(); }
    [[nodiscard]] std::string item_name(std::uint64_t id) const {
      const Object& shard = shards.at(id >> kNumberBits);
      return (dataset ? dataset->store->name_of(shard) : shard.key) + ", item " +
             std::to_string(static_cast<std::uint32_t>(id));
    }

    std::string path;
    disk::Glob include;
    std::shared_ptr<const remote::RemoteDataset> dataset;
    std::vector<Object> shards;
    std::string fingerprint;
    // The inputs that have been read since the last pause.
    std::mutex mutex;
    std::set<ShardInput*> reading;
  };

  StreamRead(const Setup& setup, Shared& shared)
      : shared_(&shared),
        input_(shared.dataset ? shared.dataset->store.get() : nullptr, remote::Limits(setup),
               !shared.dataset && storage_reads_are_counted(shared.shards.front().key.c_str())),
        reader_(input_),
        buffer_items_(static_cast<std::size_t>(setup.integer("shuffle"))) {}

  ~StreamRead() {
    const std::scoped_lock lock(shared_->mutex);
    shared_->reading.erase(&input_);
  }
  StreamRead(const StreamRead&) = delete;
  StreamRead& operator=(const StreamRead&) = delete;

  // The buffer keeps its items from pass to pass, so that one goes out for each that comes in.
  void rewind(const StreamPass& pass) {
    next_shard_ = pass->index;
    readers_ = pass->readers;
    reader_.close();
    if (pass->epoch > 0) {
      return;
    }
    while (buffer_.size() < buffer_items_) {
      try {
        read_spare();
        buffer_.push_back(std::exchange(spare_, {}));
      } catch (const Skip&) {  // NOLINT(bugprone-empty-catch): the next pass names it
      } catch (const EndOfStream&) {
        next_shard_ = pass->index;
        break;
      }
    }
    reader_.take_bytes();
    note_reading();
  }

  // Also for the workers that take no part in this slice.
  void before_slice(const Slice& /*slice*/) {
    {
      const std::scoped_lock lock(shared_->mutex);
      for (ShardInput* input : std::exchange(shared_->reading, {})) {
        input->hang_up();
      }
    }
    input_.reconnect();
    is_noted_ = false;
  }

  void process(const Call& call) {
    note_reading();
    if (buffer_.empty()) {
      read_member(call.output(bytes_format(next_member())).as<char>());
    } else {
      read_spare();
      std::swap(spare_, buffer_[call.seed() % buffer_.size()]);
      std::ranges::copy(spare_.content,
                        call.output(bytes_format(std::ssize(spare_.content))).as<char>().begin());
      last_id_ = spare_.id;
    }
    if (!other_image_.empty()) {
      call.warn("items_left_out", disk::kOtherImageLeftOut + std::exchange(other_image_, {}) + ".");
    }
    call.add_counter(FUNNEL_COUNTER_BYTES, reader_.take_bytes());
    input_.report(call);
  }

  [[nodiscard]] std::uint64_t last_id() const noexcept { return last_id_; }

 private:
  struct Item {
    std::string content;
    std::uint64_t id = 0;
  };

  void note_reading() {
    if (!std::exchange(is_noted_, true)) {
      const std::scoped_lock lock(shared_->mutex);
      shared_->reading.insert(&input_);
    }
  }

  // Gives its size.
  std::int64_t next_member() {
    last_id_ = ++read_id_;
    while (true) {
      const std::optional<Member> member = reader_.next();
      if (!member) {
        // One that "include" passes over is sound.
        barren_shards_ = std::exchange(has_passed_over_, false) ? 0 : barren_shards_;
        open_next_shard();
      } else if (!disk::is_hidden_member(member->name) &&
                 (shared_->include.is_set() ? shared_->include.matches(member->name)
                                            : disk::has_image_extension(member->name))) {
        if (member->bytes > kLargestItem) {
          throw Skip("it is over 1 GiB");
        }
        has_items_ = true;
        has_passed_over_ = false;
        return member->bytes;
      } else {
        pass_over(*member);
      }
    }
  }

  void pass_over(const Member& other) {
    has_passed_over_ = shared_->include.is_set();
    if (!shared_->include.is_set() && !disk::is_hidden_member(other.name) &&
        disk::has_other_image_extension(other.name)) {
      other_image_ = other.name;
    }
    if (!has_items_) {
      check_progress(other);
    }
  }

  // Without this, a dataset of other data would be read to its end before anything was said.
  void check_progress(const Member& other) {
    constexpr int kMostOthers = 1000;
    first_other_ = first_other_.empty() ? other.name : first_other_;
    if (++others_ == kMostOthers) {
      reject_members();
    }
  }

  [[noreturn]] void reject_members() const {
    throw BadInput(
        (shared_->include.is_set()
             ? "the first members do not match \"include\", which is " + shared_->include.text()
             : "the first members are not named as images. For other data, set \"include\"") +
        ". One is " + first_other_);
  }

  void open_next_shard() {
    if (next_shard_ >= shared_->shards.size()) {
      if (!has_items_ && others_ > 0) {
        reject_members();
      }
      throw EndOfStream();
    }
    // Each costs a request, and the worker would go round them for as long as the point lasts.
    constexpr int kMostBarren = 20;
    if (barren_shards_++ == kMostBarren) {
      if (!has_items_ && others_ > 0) {
        reject_members();
      }
      throw BadInput(std::to_string(kMostBarren) +
                     " reads of a shard in a row gave no item. The last was of " + input_.name() +
                     ", which is empty or damaged");
    }
    const std::uint64_t shard = std::exchange(next_shard_, next_shard_ + readers_);
    last_id_ = read_id_ = (shard << kNumberBits) + 1;
    reader_.open(shared_->shards[shard]);
  }

  void read_spare() {
    spare_.content.resize(static_cast<std::size_t>(next_member()));
    spare_.id = read_id_;
    read_member(spare_.content);
  }

  void read_member(std::span<char> content) {
    reader_.read(content);
    barren_shards_ = 0;
  }

  Shared* shared_;
  ShardInput input_;
  ShardReader reader_;
  std::size_t buffer_items_;
  std::vector<Item> buffer_;
  Item spare_;
  std::uint64_t next_shard_ = 0;
  std::uint64_t readers_ = 1;
  std::uint64_t read_id_ = 0;
  std::uint64_t last_id_ = 0;
  bool is_noted_ = false;
  bool has_items_ = false;
  bool has_passed_over_ = false;
  int barren_shards_ = 0;
  std::string other_image_;
  int others_ = 0;
  std::string first_other_;
};

}  // namespace

}  // namespace funnel::stream

FUNNEL_PLUGIN(funnel::stream::StreamRead)
