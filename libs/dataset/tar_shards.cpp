#include "dataset/tar_shards.hpp"

#include <charconv>
#include <set>
#include <unordered_map>

#include "dataset/file_names.hpp"
#include "dataset/originals.hpp"
#include "dataset/other_data.hpp"
#include "dataset/tar_members.hpp"

namespace funnel::disk {

namespace {

// By the name of a label's file, without its extension.
using ShardLabels = std::unordered_map<std::string, std::int64_t>;

void note_label(const TarMember& member, TarMembers& members, ShardLabels& labels) {
  constexpr std::array<std::string_view, 3> kEndings{".cls", ".cls2", ".class"};
  constexpr std::uint64_t kLongestLabel = 32;
  if (member.bytes > kLongestLabel || !ends_in_one_of(member.name, kEndings)) {
    return;
  }
  const std::string_view text = members.read(member.offset, member.bytes);
  std::int64_t label = 0;
  if (std::from_chars(text.begin(), text.end(), label).ec == std::errc()) {
    labels[member.name.substr(0, member.name.rfind('.'))] = label;
  }
}

// The longest key wins: "v1.2.jpg" takes the label in "v1.2.cls", and "a.left.jpg" that in "a.cls".
std::int64_t label_for(std::string name, const ShardLabels& labels) {
  for (std::size_t dot = name.find_last_of("./"); dot != std::string::npos && name[dot] == '.';
       dot = name.find_last_of("./")) {
    name.resize(dot);
    if (const auto found = labels.find(name); found != labels.end()) {
      return found->second;
    }
  }
  return -1;
}

class ShardLister {
 public:
  ShardLister(const DatasetOptions& options, Progress progress)
      : options_(&options), progress_(std::move(progress)) {}

  void add(const std::string& shard) {
    const std::size_t first_id = listing_.items.size();
    ShardLabels labels;
    try {
      add_members(shard, labels);
    } catch (const BadTar& problem) {
      bad_shards_.add(shard + ' ' + problem.what());
    } catch (const std::system_error& error) {
      bad_shards_.add(shard + " cannot be read: " + error.code().message());
    }
    for (std::size_t id = first_id; id < listing_.items.size(); ++id) {
      listing_.labels.push_back(label_for(listing_.name(listing_.items[id]), labels));
    }
  }

  Listing finish(const std::string& dataset) && {
    if (listing_.items.empty()) {
      throw BadInput(why_empty(dataset));
    }
    bad_shards_.warn(listing_, "bad_shard", "Left out all or part of a shard: ");
    links_.warn(listing_, "items_left_out", "Left out a member that is a link or a sparse file, ");
    other_images_.warn(listing_, "items_left_out", kOtherImageLeftOut);
    listing_.names.shrink_to_fit();
    return std::move(listing_);
  }

 private:
  [[nodiscard]] std::string why_empty(const std::string& dataset) const {
    if (bad_shards_.any()) {
      return bad_shards_.text();
    }
    const std::string opening = "no images in " + dataset + ": ";
    if (other_member_.empty()) {
      return opening + "the tar files hold no files";
    }
    if (options_->include.is_set()) {
      return options_->no_match_text(dataset) + "; the first member is " + other_member_;
    }
    return other_data_.count() > 0
               ? opening + "the tar files hold " + other_data_.text()
               : opening + "no member has an image's extension; the first is " + other_member_ +
                     ". To read other members, set disk_read's \"include\"";
  }

  void add_members(const std::string& shard, ShardLabels& labels) {
    const File file(shard.c_str());
    const struct stat status = file.status();
    if (!seen_.insert({status.st_dev, status.st_ino}).second) {
      return;
    }
    file.forbid_read_ahead();  // or listing would fetch the images too
    listing_.folders.push_back({shard + '/'});
    listing_.packs.push_back({shard, static_cast<std::uint64_t>(status.st_size), Stamp(status)});
    TarMembers members(file);
    while (const auto member = members.next()) {
      progress_.show([this] { return listing_text(listing_.items.size()); });
      if (is_hidden_member(member->name) || member->name.ends_with('/')) {
        continue;
      }
      note_label(*member, members, labels);
      if (!options_->is_item(member->name)) {
        other_data_.consider("", member->name);
        other_member_ = other_member_.empty() ? member->name : other_member_;
        if (!options_->include.is_set() && has_other_image_extension(member->name)) {
          other_images_.add(shard + '/' + member->name);
        }
      } else if (member->is_plain_file) {
        add_image(*member, status.st_dev);
      } else {
        links_.add(shard + '/' + member->name);
      }
    }
  }

  void add_image(const TarMember& member, dev_t device) {
    if (devices_.insert(device).second) {
      listing_.one_id_per_device.push_back(static_cast<std::uint32_t>(listing_.items.size()));
    }
    listing_.add_item(listing_.packs.size() - 1, member.name, member.bytes);
    listing_.offsets.push_back(member.offset);
  }

  const DatasetOptions* options_;
  Progress progress_;
  Listing listing_{.format = Listing::Format::tar};
  std::set<Inode> seen_;
  std::set<dev_t> devices_;
  Cases bad_shards_;
  Cases links_;
  Cases other_images_;
  std::string other_member_;
  OtherData other_data_;
};

}  // namespace

Listing list_tar_shards(const std::vector<std::string>& shards, const std::string& dataset,
                        const DatasetOptions& options, const Progress& progress) {
  ShardLister lister(options, progress);
  for (const std::string& shard : shards) {
    lister.add(shard);
  }
  return std::move(lister).finish(dataset);
}

}  // namespace funnel::disk
