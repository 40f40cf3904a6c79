// Shards for WebDataset. libarchive reads them but does not write them: its tar writer links every
// other format's, with libraries that scripts/archive cannot ship.
#include <fmt/core.h>

#include <optional>

#include "base/text.hpp"
#include "prepare/store.hpp"

namespace funnel::prepare {

namespace {

constexpr std::uint64_t kMostShardBytes = 256'000'000;

std::string shard_name(std::uint64_t number) { return fmt::format("shard-{:06}.tar", number); }

// WebDataset ends a key at the first dot of a file's name. No two names give the same key.
std::string sample_key(const std::string& name) {
  const std::size_t start = name.rfind('/') + 1;
  const std::size_t dot = name.rfind('.');
  const std::string stem = name.substr(start, dot - start);
  return name.substr(0, start) + replaced(replaced(stem, "%", "%25"), ".", "%2E") + '_' +
         name.substr(dot + 1);
}

constexpr std::size_t kTarBlock = 512;
constexpr std::size_t kTarNameBytes = 100;

// In GNU's format, which takes a name of any length as bytes. Owner and time are zero.
std::string tar_entry(std::string_view name, char type, std::string_view content) {
  std::string member;
  if (name.size() > kTarNameBytes) {
    member = tar_entry("././@LongLink", 'L', std::string(name) + '\0');
  }
  std::string header(kTarBlock, '\0');
  const auto put = [&header](std::size_t offset, std::string_view field) {
    header.replace(offset, field.size(), field);
  };
  put(0, name.substr(0, kTarNameBytes));
  put(100, "0000644");
  put(108, "0000000");
  put(116, "0000000");
  put(124, fmt::format("{:011o}", content.size()));
  put(136, "00000000000");
  put(148, "        ");  // the checksum, as it counts towards itself
  header[156] = type;
  put(257, "ustar  ");
  unsigned checksum = 0;
  for (const char byte : header) {
    checksum += static_cast<unsigned char>(byte);
  }
  put(148, fmt::format("{:06o}", checksum) + '\0');
  member.append(header).append(content);
  return member.append((kTarBlock - (content.size() % kTarBlock)) % kTarBlock, '\0');
}

class TarStore : public Store {
 public:
  TarStore(Destination& destination, Journal& journal, std::size_t shard_size, bool takes_samples)
      : destination_(destination),
        journal_(journal),
        shard_size_(shard_size),
        takes_samples_(takes_samples) {}

  bool holds(const Record& record) override {
    return fs::exists(destination_.root() / shard_name(record.place));
  }

  [[nodiscard]] bool reserves(const std::string& name) const override {
    return name.ends_with(".tar") || name == "data.mdb";
  }

  void add(Record record, std::string_view image) override {
    if (!shard_) {
      while (fs::exists(fs::symlink_status(destination_.root() / shard_name(number_)))) {
        ++number_;
      }
      shard_.emplace(destination_, shard_name(number_));
    }
    if (takes_samples_) {
      shard_->append(image);
    } else {
      const std::string key = sample_key(record.name);
      shard_->append(tar_member(key + ".jpg", image) +
                     tar_member(key + ".cls", std::to_string(record.label)));
    }
    record.place = number_;
    records_.push_back(std::move(record));
    bytes_ += image.size();
    if (records_.size() >= shard_size_ || bytes_ >= kMostShardBytes) {
      flush();
    }
  }

  // The journal goes first, so that no shard has images that it does not list.
  void flush() override {
    if (!shard_) {
      return;
    }
    shard_->append(std::string(2 * kTarBlock, '\0'));
    shard_->sync();
    journal_.append(records_);
    journal_.sync();
    shard_->publish();
    shard_.reset();
    records_.clear();
    bytes_ = 0;
  }

 private:
  Destination& destination_;
  Journal& journal_;
  std::size_t shard_size_;
  bool takes_samples_;
  std::uint64_t number_ = 0;
  std::optional<NewFile> shard_;
  std::vector<Record> records_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

std::string tar_member(std::string_view name, std::string_view content) {
  return tar_entry(name, '0', content);
}

std::unique_ptr<Store> make_tar_store(Destination& destination, Journal& journal,
                                      std::size_t shard_size, bool takes_samples) {
  return std::make_unique<TarStore>(destination, journal, shard_size, takes_samples);
}

}  // namespace funnel::prepare
