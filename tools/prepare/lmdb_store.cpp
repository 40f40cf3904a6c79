// An LMDB of Caffe's Datum messages, each with an encoded image.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "dataset/lmdb_records.hpp"
#include "prepare/store.hpp"

#ifdef FUNNEL_PREPARE_LMDB
#include <lmdb.h>
#endif

namespace funnel::prepare {

#ifdef FUNNEL_PREPARE_LMDB
namespace {

constexpr std::size_t kImagesPerCommit = 1000;
constexpr std::size_t kBytesPerCommit = 64'000'000;
constexpr std::size_t kMostKeyBytes = 511;

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7U) {
    bytes += static_cast<char>(number | 0x80U);
  }
  return bytes + static_cast<char>(number);
}

// In protobuf's encoding: the fields data (4), label (5) and encoded (7).
std::string encoded_datum(std::string_view image, std::int64_t label) {
  const auto tag = [](unsigned field, unsigned type) { return varint((field << 3U) | type); };
  std::string datum = tag(4, 2) + varint(image.size());
  datum += image;
  datum += tag(5, 0) + varint(label) + tag(7, 0) + varint(1);
  return datum;
}

std::string key_of(const Record& record) {
  return fmt::format("{:08}_{}", record.place, record.name).substr(0, kMostKeyBytes);
}

std::uint32_t crc_of(std::string_view datum) {
  Crc crc;
  crc.add(datum);
  return crc.value;
}

// Releases before the third kept no checksums, so only what surrounds their images is known.
bool is_datum_of(const Record& record, std::string_view datum) {
  if (record.crc) {
    return crc_of(datum) == record.crc;
  }
  const std::string_view image =
      datum.substr(std::min(datum.size(), 1 + varint(record.bytes).size()), record.bytes);
  return image.size() == record.bytes && is_framed_as_image(image) &&
         encoded_datum(image, record.label) == datum;
}

class LmdbStore : public Store {
 public:
  LmdbStore(Destination& destination, Journal& journal)
      : destination_(destination), path_(destination.root() / "data.mdb"), journal_(journal) {}

  void verify(std::vector<Record>& records) override {
    if (records.empty() || !fs::exists(path_)) {
      records.clear();
      return;
    }
    open();
    if (entries_ > 0) {
      require_readable();
    }
    const Transaction transaction = begin(MDB_RDONLY);
    const MDB_dbi database = main_database(transaction);
    std::erase_if(records, [&](const Record& record) {
      throw_if_interrupted();
      std::string name = key_of(record);
      MDB_val key{name.size(), name.data()};
      MDB_val value{};
      if (mdb_get(transaction.get(), database, &key, &value) != MDB_SUCCESS) {
        return true;
      }
      if (!is_datum_of(record, {static_cast<const char*>(value.mv_data), value.mv_size})) {
        refuse(fmt::format("{} in {} was damaged or edited after prepare wrote it", name,
                           path_.string()));
      }
      return false;
    });
  }

  [[nodiscard]] bool reserves(const std::string& name) const override {
    return name == "data.mdb" || name == "lock.mdb";
  }

  void add(Record record, std::string_view image) override {
    datums_.push_back(encoded_datum(image, record.label));
    record.crc = crc_of(datums_.back());
    records_.push_back(std::move(record));
    bytes_ += image.size();
    if (records_.size() >= kImagesPerCommit || bytes_ >= kBytesPerCommit) {
      flush();
    }
  }

  void flush() override {
    if (records_.empty()) {
      return;
    }
    if (!environment_) {
      create();
    }
    // They may be the very images that are about to be added.
    if (entries_ > journal_.size()) {
      refuse(path_.string() + " holds records that prepare has not listed");
    }
    // Readers map as much as is set here, so it grows with the data.
    constexpr std::size_t kSlackPerImage = 128U << 10U;
    check(mdb_env_set_mapsize(environment_.get(), fs::file_size(path_) + bytes_ +
                                                      ((records_.size() + 64) * kSlackPerImage)));
    Transaction transaction = begin(0);
    const MDB_dbi database = main_database(transaction);
    for (std::size_t i = 0; i < records_.size(); ++i) {
      records_[i].place = entries_ + i;
      std::string name = key_of(records_[i]);
      MDB_val key{name.size(), name.data()};
      MDB_val value{datums_[i].size(), datums_[i].data()};
      check(mdb_put(transaction.get(), database, &key, &value, MDB_NOOVERWRITE));
    }
    // The journal goes first, so that the database has no image that it does not list.
    journal_.append(records_);
    journal_.sync();
    check(mdb_txn_commit(transaction.release()));
    entries_ += records_.size();
    records_.clear();
    datums_.clear();
    bytes_ = 0;
  }

 private:
  using Transaction = std::unique_ptr<MDB_txn, void (*)(MDB_txn*)>;
  using Environment = std::unique_ptr<MDB_env, void (*)(MDB_env*)>;

  [[noreturn]] static void refuse(const std::string& why) {
    reject(
        why +
        ". Move data.mdb away, and the same command writes it again; or choose a new destination.");
  }

  // LMDB itself would crash on a page past the file's end.
  void require_readable() const try {
    disk::list_lmdb_records(path_, {}, {});
  } catch (const BadInput& problem) {
    refuse(problem.what());
  }

  void check(int status) const {
    if (status == MDB_INVALID || status == MDB_CORRUPTED) {
      refuse(path_.string() + " is damaged");
    }
    if (status != MDB_SUCCESS) {
      throw Error(ErrorKind::failed,
                  fmt::format("cannot write {}: {}{}", path_.string(), mdb_strerror(status),
                              status == EIO ? ", which LMDB also says of a full disk" : ""));
    }
  }

  // The destination's own lock keeps other writers out.
  [[nodiscard]] Environment opened(const fs::path& path) const {
    MDB_env* made = nullptr;
    check(mdb_env_create(&made));
    Environment environment(made, mdb_env_close);
    check(mdb_env_open(made, path.c_str(), MDB_NOSUBDIR | MDB_NOLOCK, 0666));
    return environment;
  }

  // Under another name at first, so that data.mdb never lacks its header.
  void create() {
    if (!fs::exists(fs::symlink_status(path_))) {
      NewFile file(destination_, path_.filename());
      check(mdb_env_sync(opened(file.hidden_path()).get(), 1));
      file.publish();
    }
    open();
  }

  void open() {
    if (environment_) {
      return;
    }
    // It is the one file that is changed in place.
    struct stat status{};
    if (lstat(path_.c_str(), &status) == 0 && (!S_ISREG(status.st_mode) || status.st_nlink > 1)) {
      reject(path_.string() + " is a link, and prepare does not write through it");
    }
    if (status.st_size == 0) {  // LMDB would make a database of it
      reject(path_.string() + " is empty, so prepare did not write it. Delete it to continue.");
    }
    environment_ = opened(path_);
    MDB_stat statistics{};
    check(mdb_env_stat(environment_.get(), &statistics));
    entries_ = statistics.ms_entries;
  }

  [[nodiscard]] MDB_dbi main_database(const Transaction& transaction) const {
    MDB_dbi database = 0;
    check(mdb_dbi_open(transaction.get(), nullptr, 0, &database));
    return database;
  }

  [[nodiscard]] Transaction begin(unsigned flags) const {
    MDB_txn* made = nullptr;
    check(mdb_txn_begin(environment_.get(), nullptr, flags, &made));
    return {made, mdb_txn_abort};
  }

  Destination& destination_;
  fs::path path_;
  Journal& journal_;
  Environment environment_{nullptr, mdb_env_close};
  std::uint64_t entries_ = 0;
  std::vector<Record> records_;
  std::vector<std::string> datums_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<Store> make_lmdb_store(Destination& destination, Journal& journal) {
  return std::make_unique<LmdbStore>(destination, journal);
}
#else
std::unique_ptr<Store> make_lmdb_store(Destination& /*destination*/, Journal& /*journal*/) {
  reject("this build cannot write an LMDB. Install liblmdb-dev and build again.");
}
#endif

}  // namespace funnel::prepare
