// Shards for WebDataset. libarchive reads them but does not write them: its tar writer links every
// other format's, with libraries that scripts/archive cannot ship.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "dataset/file_names.hpp"
#include "dataset/tar_members.hpp"
#include "prepare/item_names.hpp"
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

bool has_end_of_tar(const disk::File& file) {
  const std::string end(2 * kTarBlock, '\0');
  const std::uint64_t bytes = file.status().st_size;
  return bytes >= end.size() && bytes % kTarBlock == 0 &&
         file.text(bytes - end.size(), end.size()) == end;
}

class TarStore : public Store {
 public:
  TarStore(Destination& destination, Journal& journal, const Checksums& checksums,
           std::size_t shard_size, bool takes_samples)
      : destination_(destination),
        journal_(journal),
        checksums_(checksums),
        shard_size_(shard_size),
        takes_samples_(takes_samples) {}

  void verify(std::vector<Record>& records) override {
    std::map<std::string, std::vector<const Record*>> shards;
    for (const std::string& name : checksums_.names()) {
      if (reserves(name)) {
        shards[name];
      }
    }
    for (const Record& record : records) {
      shards[shard_name(record.place)].push_back(&record);
    }
    std::set<std::string> lost;
    for (const auto& [name, listed] : shards) {
      throw_if_interrupted();
      if (!fs::exists(destination_.root() / name) || !is_whole(name, listed)) {
        lost.insert(name);
      }
    }
    std::erase_if(records,
                  [&](const Record& record) { return lost.contains(shard_name(record.place)); });
  }

  std::vector<Warning> set_damage_aside() override {
    std::vector<Warning> warnings;
    for (const std::string& name : cut_short_) {
      fs::path aside;
      for (int number = 1; aside.empty() || fs::exists(fs::symlink_status(aside)); ++number) {
        aside = destination_.root() / fmt::format(".funnel-prepare.{}.cut-{}", name, number);
      }
      if (std::rename((destination_.root() / name).c_str(), aside.c_str()) != 0) {
        fail_to_write(aside);
      }
      warnings.push_back({"shard_cut_short",
                          fmt::format("{} was cut short, so its samples are written again. What "
                                      "was left of it is now {}, which you can delete.",
                                      name, aside.string())});
    }
    return warnings;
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
    checksums_.publish(*shard_, shard_name(number_), false);
    shard_.reset();
    records_.clear();
    bytes_ = 0;
  }

 private:
  // False if it is cut short. Any other change may be an edit, and is refused.
  bool is_whole(const std::string& name, const std::vector<const Record*>& listed) {
    const fs::path path = destination_.root() / name;
    std::string why;
    try {
      const disk::File file(path.c_str());
      if (!has_end_of_tar(file)) {
        cut_short_.push_back(name);
        return false;
      }
      // Releases before the third kept no checksums of shards.
      const bool has_checksum = checksums_.has_checksum(name);
      if (has_checksum && !checksums_.is_intact(name)) {
        why = "was damaged or edited after prepare wrote it";
      } else if (!has_just(file, listed, has_checksum)) {
        why = "does not hold the samples that prepare has listed for it";
      }
    } catch (const disk::BadTar& problem) {
      why = problem.what();
    } catch (const std::system_error& error) {
      why = "cannot be read: " + error.code().message();
    }
    if (!why.empty()) {
      reject(fmt::format("{} {}. Move it away, and the same command writes its samples again.",
                         path.string(), why));
    }
    return true;
  }

  [[nodiscard]] bool has_just(const disk::File& shard, const std::vector<const Record*>& listed,
                              bool has_checksum) const {
    std::map<std::string, std::uint64_t> sizes;
    std::set<std::string> keys;
    disk::TarMembers members(shard);
    while (const std::optional<disk::TarMember> member = members.next()) {
      sizes[member->name] = member->bytes;
      if (!has_checksum && disk::has_image_extension(member->name) &&
          !is_framed_as_image(shard.text(member->offset, member->bytes))) {
        return false;
      }
      keys.emplace(sample_key_of(member->name));
    }
    return keys.size() == listed.size() && std::ranges::all_of(listed, [&](const Record* record) {
             return takes_samples_ ? sizes[record->name] == record->bytes
                                   : sizes[sample_key(record->name) + ".jpg"] == record->bytes &&
                                         sizes.contains(sample_key(record->name) + ".cls");
           });
  }

  Destination& destination_;
  Journal& journal_;
  const Checksums& checksums_;
  std::vector<std::string> cut_short_;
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
                                      const Checksums& checksums, std::size_t shard_size,
                                      bool takes_samples) {
  return std::make_unique<TarStore>(destination, journal, checksums, shard_size, takes_samples);
}

}  // namespace funnel::prepare
