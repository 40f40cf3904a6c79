#include "dataset/lmdb_records.hpp"

#ifndef FUNNEL_HAS_LMDB

namespace funnel::disk {

Listing list_lmdb_records(const std::string& data_file, const DatasetOptions& /*options*/,
                          Progress /*progress*/) {
  throw BadInput(data_file +
                 " is an LMDB, which this build cannot read. Install liblmdb-dev, and "
                 "build Funnel again");
}

}  // namespace funnel::disk

#else

#include <lmdb.h>
#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <sstream>
#include <utility>

#include "dataset/datum.hpp"
#include "dataset/file.hpp"
#include "dataset/lmdb_tree.hpp"

namespace funnel::disk {

namespace {

std::span<const std::uint8_t> bytes_of(const MDB_val& value) {
  return {static_cast<const std::uint8_t*>(value.mv_data), value.mv_size};
}

// Keys may be binary.
std::string key_text(const MDB_val& key) {
  std::string text;
  for (const std::uint8_t byte : bytes_of(key)) {
    if (byte >= ' ' && byte < 0x7f) {
      text += static_cast<char>(byte);
    } else {
      text += {'\\', 'x', "0123456789abcdef"[byte >> 4U], "0123456789abcdef"[byte & 0xfU]};
    }
  }
  return text;
}

// liblmdb gives addresses in its map of the file, but not where that map starts.
std::uint8_t* start_of_mapped_file(void* inside) {
  const auto address = reinterpret_cast<std::uintptr_t>(inside);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    std::uintptr_t offset = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> permissions >> offset;
    if (begin <= address && address < end) {
      return static_cast<std::uint8_t*>(inside) - (address - begin + offset);
    }
  }
  throw std::runtime_error("cannot read an LMDB without /proc/self/maps");
}

class RecordLister {
 public:
  RecordLister(std::string path, const DatasetOptions& options)
      : path_(std::move(path)),
        options_(&options),
        stamp_(File(path_.c_str()).status()),
        file_bytes_(static_cast<std::uint64_t>(stamp_.bytes)) {
    if (file_bytes_ == 0) {
      throw BadInput("the LMDB " + path_ + " is empty");
    }
    MDB_env* environment = nullptr;
    check(mdb_env_create(&environment));
    environment_.reset(environment);
    // This asks for the least that will do. Writers often record a map of a terabyte.
    check(mdb_env_set_mapsize(environment, 1));
    check(mdb_env_set_maxdbs(environment, 1));
    check(mdb_env_open(environment, path_.c_str(),
                       MDB_RDONLY | MDB_NOLOCK | MDB_NOSUBDIR | MDB_NORDAHEAD, 0));
    require_whole_tree();
    MDB_txn* transaction = nullptr;
    check(mdb_txn_begin(environment, nullptr, MDB_RDONLY, &transaction));
    transaction_.reset(transaction);
    MDB_dbi database = 0;
    check(mdb_dbi_open(transaction, nullptr, 0, &database));
    MDB_cursor* cursor = nullptr;
    check(mdb_cursor_open(transaction, database, &cursor));
    cursor_.reset(cursor);
  }

  Listing run(Progress& progress) && {
    listing_.folders.push_back({path_ + '/'});
    listing_.packs.push_back({path_, std::min(used_bytes_, file_bytes_), stamp_});
    listing_.one_id_per_device.push_back(0);
    MDB_val key{};
    MDB_val value{};
    int status = 0;
    for (std::uint64_t seen = 1;
         (status = mdb_cursor_get(cursor_.get(), &key, &value, MDB_NEXT)) == MDB_SUCCESS; ++seen) {
      map_ = map_ != nullptr ? map_ : start_of_mapped_file(key.mv_data);
      consider(key, value);
      progress.show([this] { return listing_text(listing_.items.size()); });
      if (seen % kRecordsMappedAtOnce == 0) {
        madvise(map_, used_bytes_, MADV_DONTNEED);  // they stay cached, but not as this process's
      }
    }
    check(status == MDB_NOTFOUND ? MDB_SUCCESS : status);
    require_an_image();
    left_out_.warn(listing_, "items_left_out", "Left out a record that holds no image: ");
    listing_.names.shrink_to_fit();
    return std::move(listing_);
  }

 private:
  static constexpr std::uint64_t kRecordsMappedAtOnce = 4096;

  void check(int status) const {
    if (status != MDB_SUCCESS) {
      throw BadInput("cannot read the LMDB " + path_ + ": " + mdb_strerror(status));
    }
  }

  // Touching a page past the end of the file would kill the process. But a sound file may be short
  // too, since pages that are freed before their commit are never written.
  void require_whole_tree() {
    MDB_envinfo info{};
    MDB_stat statistics{};
    check(mdb_env_info(environment_.get(), &info));
    check(mdb_env_stat(environment_.get(), &statistics));
    page_bytes_ = statistics.ms_psize;
    used_bytes_ = (info.me_last_pgno + 1) * page_bytes_;
    if (file_bytes_ < used_bytes_ && !holds_main_tree(File(path_.c_str()), page_bytes_)) {
      refuse_as_cut_short();
    }
  }

  [[noreturn]] void refuse_as_cut_short() const {
    throw BadInput("the LMDB " + path_ + " is cut short: it has " + std::to_string(file_bytes_) +
                   " of its " + std::to_string(used_bytes_) + " bytes");
  }

  void consider(const MDB_val& key, const MDB_val& value) {
    const auto offset = static_cast<std::uint64_t>(bytes_of(value).data() - map_);
    if (offset > used_bytes_ || value.mv_size > used_bytes_ - offset) {
      check(MDB_CORRUPTED);
    }
    if (offset + value.mv_size > file_bytes_) {
      refuse_as_cut_short();
    }
    const std::string name = key_text(key);
    if (options_->leaves_out(name)) {
      return;
    }
    // A small value lies beside its key, so it costs no read to leave out counts and captions.
    if (value.mv_size < page_bytes_ / 2 && !holds_image(name, bytes_of(value))) {
      first_left_out_ = first_left_out_.empty() ? name : first_left_out_;
      return;
    }
    listing_.add_item(0, name, value.mv_size);
    listing_.offsets.push_back(offset);
  }

  bool holds_image(const std::string& name, std::span<const std::uint8_t> value) {
    try {
      parse_datum(value);
      return true;
    } catch (const Skip& reason) {
      left_out_.add(name + " is " + reason.what());
      return false;
    }
  }

  void require_an_image() {
    const std::uint64_t count = listing_.items.size();
    const std::uint64_t samples = std::min<std::uint64_t>(count, 64);
    const Cases small_values = std::exchange(left_out_, {});
    for (std::uint64_t sample = 0; sample < samples; ++sample) {
      // In pairs, since images and other values may alternate.
      const std::uint64_t id = ((sample - (sample % 2)) * count / samples) + (sample % 2);
      const Listing::Item& item = listing_.items[id];
      if (holds_image(listing_.name(item), {map_ + listing_.offsets[id], item.bytes})) {
        left_out_ = small_values;
        return;
      }
    }
    if (count == 0 && options_->include.is_set() && !small_values.any()) {
      throw BadInput(options_->no_match_text(path_));
    }
    const std::string opening = "no images in the LMDB " + path_ + ": ";
    if (MDB_dbi named = 0;
        count == 0 && !first_left_out_.empty() &&
        mdb_dbi_open(transaction_.get(), first_left_out_.c_str(), 0, &named) == MDB_SUCCESS) {
      throw BadInput(opening + "it holds named databases, such as " + first_left_out_ +
                     ", and only the main one is read");
    }
    const Cases& examples = count > 0 ? left_out_ : small_values;
    throw BadInput(opening + (examples.any() ? "the record " + examples.first() : "it is empty"));
  }

  template <typename Handle>
  using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

  std::string path_;
  const DatasetOptions* options_;
  Stamp stamp_;
  std::uint64_t file_bytes_;
  Owned<MDB_env> environment_{nullptr, mdb_env_close};
  Owned<MDB_txn> transaction_{nullptr, mdb_txn_abort};
  Owned<MDB_cursor> cursor_{nullptr, mdb_cursor_close};
  std::uint8_t* map_ = nullptr;
  std::uint64_t page_bytes_ = 0;
  std::uint64_t used_bytes_ = 0;
  Listing listing_{.format = Listing::Format::lmdb};
  Cases left_out_;
  std::string first_left_out_;
};

}  // namespace

// The map is gone by the time this returns, as it must be: mapped pages cannot be evicted.
Listing list_lmdb_records(const std::string& data_file, const DatasetOptions& options,
                          Progress progress) {
  return RecordLister(data_file, options).run(progress);
}

}  // namespace funnel::disk

#endif
