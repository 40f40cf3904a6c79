#include "prepare/item_names.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "dataset/file_names.hpp"

namespace funnel::prepare {

namespace {

// A member or a key may be anything, such as "../../.profile".
std::string safe_name(std::string_view name) {
  std::vector<std::string> parts = split(name, '/');
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  for (std::string& part : parts) {
    part.front() = part.front() == '.' ? '_' : part.front();
  }
  return parts.empty() ? "_" : join(parts, "/");
}

// Adds ~2, ~3 and so on to the key of a name that is taken.
class UniqueNames {
 public:
  std::string take(const std::string& name) {
    std::string unique = name;
    while (!taken_.insert(unique).second) {
      const std::string mark = '~' + std::to_string(++repeats_[name] + 1);
      unique = std::string(name).insert(sample_key_of(name).size(), mark);
    }
    return unique;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::map<std::string, std::size_t> repeats_;
};

// Shards often count from zero each, and the members of a sample must still share a key.
class SampleKeys {
 public:
  std::string renamed(const std::string& name, std::uint32_t shard) {
    if (std::exchange(shard_, shard) != shard) {
      in_shard_.clear();
    }
    const std::string key(sample_key_of(name));
    const auto [known, is_new] = in_shard_.try_emplace(key);
    known->second = is_new ? keys_.take(key) : known->second;
    return known->second + name.substr(key.size());
  }

 private:
  UniqueNames keys_;
  std::uint32_t shard_ = 0;
  std::map<std::string, std::string> in_shard_;
};

}  // namespace

std::string_view sample_key_of(std::string_view name) {
  return name.substr(0, name.find('.', name.rfind('/') + 1));
}

fs::path common_folder(const disk::Listing& listing, const fs::path& preferred) {
  fs::path common;
  std::string path;
  for (std::uint64_t id = 0; id < listing.items.size(); ++id) {
    const fs::path folder = fs::path(listing.path(id, path)).lexically_normal().parent_path();
    common = id == 0 ? folder : common;
    while (std::ranges::mismatch(common, folder).in1 != common.end()) {
      common = common.parent_path();
    }
  }
  const fs::path wanted = (preferred / "").lexically_normal().parent_path();
  return std::ranges::mismatch(wanted, common).in1 == wanted.end() ? wanted : common;
}

std::vector<SourceFile> named_items(const disk::Listing& listing, const fs::path& folder) {
  using Format = disk::Listing::Format;
  UniqueNames names;
  SampleKeys keys;
  std::vector<SourceFile> files(listing.items.size());
  for (std::uint64_t id = 0; id < files.size(); ++id) {
    const disk::Listing::Item& item = listing.items[id];
    SourceFile& file = files[id] = {.bytes = item.bytes, .label = listing.label(id)};
    listing.path(id, file.path);
    std::string name =
        safe_name(listing.is_packed()
                      ? listing.name(item)
                      : fs::path(file.path).lexically_normal().lexically_relative(folder).string());
    if (listing.is_packed()) {
      file.pack = item.folder;
      file.offset = listing.offsets[id];
    }
    if (listing.format == Format::tar) {
      name = keys.renamed(name, item.folder);
    } else if (!disk::has_image_extension(name)) {
      name += ".jpg";  // loaders pick files by the extension, and decode them by the content
    }
    file.name = names.take(name);
  }
  return files;
}

}  // namespace funnel::prepare
