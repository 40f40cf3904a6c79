#include "prepare/source.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "dataset/datum.hpp"
#include "dataset/folder_tree.hpp"
#include "dataset/kinds/path_pattern.hpp"
#include "dataset/list_dataset.hpp"
#include "dataset/masks.hpp"
#include "dataset/tar_shards.hpp"
#include "prepare/item_names.hpp"

namespace funnel::prepare {

namespace {

disk::Progress listing_progress() {
  return disk::Progress([](const std::string& text) {
    throw_if_interrupted();
    if (isatty(STDERR_FILENO) != 0) {
      write_all(STDERR_FILENO, text + '\r');
    }
  });
}

disk::Listing list_as_disk_read(const fs::path& path, const disk::DatasetOptions& options) try {
  // Beside images, a data.mdb is one more file of theirs.
  if (std::error_code ignored; fs::exists(path / disk::kLmdbDataFile, ignored)) {
    disk::FolderTree tree = disk::walk_folder_tree(path, options, listing_progress());
    if (!tree.images.items.empty()) {
      return std::move(tree.images);
    }
  }
  return disk::list_dataset(path, options, listing_progress());
} catch (const BadInput& error) {
  reject(error.what());
}

// A list's own link is not resolved, since its names start from where the link is.
fs::path resolved_source(const fs::path& typed) {
  std::error_code error;
  if (fs::path absolute = fs::absolute(typed, error); folder_of_pattern(absolute)) {
    return absolute;
  }
  fs::path real = fs::canonical(typed, error);
  if (error) {
    reject(fmt::format("cannot read the source {}: {}", typed.string(), error.message()));
  }
  return fs::is_directory(real)
             ? real
             : fs::canonical(fs::absolute(typed).parent_path()) / typed.filename();
}

std::string image_in_datum(const std::string& value, std::int64_t& label) {
  const disk::Datum datum =
      disk::parse_datum({reinterpret_cast<const std::uint8_t*>(value.data()), value.size()});
  std::string image(datum.file_bytes(), '\0');
  datum.write_file({reinterpret_cast<std::uint8_t*>(image.data()), image.size()});
  label = datum.label;
  return image;
}

}  // namespace

std::string OpenFile::read(std::uint64_t start, std::uint64_t most_bytes) const {
  return file.text(offset + start,
                   std::min(most_bytes, stamp.bytes - std::min(stamp.bytes, start)));
}

Source::Source(const Request& request) : path_(resolved_source(request.source)) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path_, error);
  root_ = is_folder ? path_ : folder_of_pattern(path_).value_or(path_.parent_path());
  if (is_folder) {
    tree_ = walk_source(root_, request.destination);
  } else {
    require_outside(path_, request.destination);
  }
  const disk::Listing listing = list_as_disk_read(path_, request.dataset);
  format_ = listing.format;
  if (format_ == Format::folder) {
    take_folder(listing);
  } else if (format_ == Format::list) {
    take_list(listing, request);
  } else {
    take_packs(listing, request);
  }
  // The images that "include" leaves out are not to be copied at their full size.
  if (request.dataset.include.is_set()) {
    std::erase_if(tree_.files,
                  [](const SourceFile& file) { return disk::has_image_extension(file.name); });
  }
  for (SourceFile& file : tree_.files) {
    file.bytes = stamp_of(file).value_or(Stamp{}).bytes;
  }
  mark_masks(request);
  if (format_ == Format::tar && request.format == "tar") {
    gather_samples();
  }
  for (const Warning& warning : listing.warnings) {
    // What a folder's listing leaves out is copied.
    if (format_ != Format::folder && warning.id != "masks_as_images") {
      warnings_.push_back(warning);
    }
  }
}

void Source::take_folder(const disk::Listing& listing) {
  for (std::size_t id = 0; id < listing.items.size(); ++id) {
    images_.push_back({listing.name_in_dataset(id), listing.items[id].bytes, listing.label(id)});
    if (images_.back().label == std::ssize(classes_)) {
      classes_.push_back(top_folder_of(images_.back().name));
    }
  }
  std::unordered_set<std::string_view> names;
  for (const SourceFile& image : images_) {
    names.insert(image.name);
  }
  std::erase_if(tree_.files, [&](const SourceFile& file) { return names.contains(file.name); });
}

void Source::take_list(const disk::Listing& listing, const Request& request) {
  for (const disk::Listing::Folder& folder : listing.folders) {
    require_outside(folder.path, request.destination);
  }
  root_ = common_folder(listing, root_);
  images_ = named_items(listing, root_);
  // Its other columns are worth having, and beside the copies its names lead to those.
  if (root_ == path_.parent_path() && !folder_of_pattern(path_)) {
    tree_.files.push_back({path_.filename()});
  }
}

void Source::take_packs(const disk::Listing& listing, const Request& request) {
  packs_ = listing.packs;
  for (const disk::Listing::Pack& pack : packs_) {
    require_outside(pack.path, request.destination);
  }
  std::erase_if(tree_.files, [](const SourceFile& file) {
    return disk::has_shard_extension(file.name) || file.name.ends_with(".mdb");
  });
  if (format_ == Format::tar) {
    take_members(request);
  } else {
    images_ = named_items(listing, root_);
  }
}

// Captions and the like go with their images.
void Source::take_members(const Request& request) {
  std::vector<std::string> shards;
  std::ranges::transform(packs_, std::back_inserter(shards), &disk::Listing::Pack::path);
  const disk::Listing all =
      disk::list_tar_shards(shards, path_, {.include = disk::Glob("*")}, listing_progress());
  packs_ = all.packs;
  std::vector<SourceFile> members = named_items(all, root_);
  for (std::size_t id = 0; id < members.size(); ++id) {
    if (request.dataset.is_item(all.name(all.items[id]))) {
      images_.push_back(std::move(members[id]));
    } else if (request.format != "lmdb" || !members[id].name.ends_with(".cls")) {
      tree_.files.push_back(std::move(members[id]));
    }
  }
}

// The first photo of each key takes the other members as its companions.
void Source::gather_samples() {
  std::ranges::stable_partition(images_, [](const SourceFile& image) { return !image.is_mask; });
  std::vector<SourceFile> samples;
  std::unordered_map<std::string, std::size_t> by_key;
  for (SourceFile& image : images_) {
    const auto [known, is_new] =
        by_key.try_emplace(std::string(sample_key_of(image.name)), samples.size());
    (is_new ? samples : samples[known->second].companions).push_back(std::move(image));
  }
  std::erase_if(tree_.files, [&](const SourceFile& file) {
    const auto sample =
        file.pack ? by_key.find(std::string(sample_key_of(file.name))) : by_key.end();
    if (sample != by_key.end()) {
      samples[sample->second].companions.push_back(file);
    }
    return sample != by_key.end();
  });
  images_ = std::move(samples);
}

void Source::mark_masks(const Request& request) {
  // The source may itself be the folder of masks.
  const std::string above = format_ == Format::folder ? root_.filename().string() + '/' : "";
  bool any_given = false;
  for (SourceFile& image : images_) {
    const bool is_given = request.masks.matches(image.name);
    any_given = any_given || is_given;
    image.is_mask =
        is_given || (request.default_masks && !disk::mask_pattern_of(above + image.name).empty());
  }
  if (request.masks.is_set() && !any_given) {
    reject(fmt::format("--masks {} matches no image. Their names are like {}",
                       shell_word(request.masks.text()), images_.back().name));
  }
}

fs::path Source::path_of(const SourceFile& file) const {
  return file.path.empty() ? root_ / file.name : fs::path(file.path);
}

std::optional<Stamp> Source::stamp_of(const SourceFile& file) const {
  if (file.pack) {
    const disk::Stamp& listed = packs_[*file.pack].stamp;
    return Stamp{file.bytes, (listed.seconds * 1'000'000'000) + listed.nanoseconds};
  }
  struct stat status{};
  return stat(path_of(file).c_str(), &status) == 0 ? std::optional(Stamp::of(status))
                                                   : std::nullopt;
}

bool Source::is_out_of_reach(const std::string& name) const {
  fs::path path = root_;
  for (const fs::path& part : fs::path(name)) {
    path /= part;
    if (struct stat status{}; stat(path.c_str(), &status) != 0) {
      return (errno != ENOENT && errno != ENOTDIR) || lstat(path.c_str(), &status) == 0;
    }
  }
  return false;
}

OpenFile Source::open(const SourceFile& file) const {
  disk::File opened(file.pack ? packs_[*file.pack].path.c_str() : path_of(file).c_str());
  const struct stat status = opened.status();
  if (file.pack && disk::Stamp(status) != packs_[*file.pack].stamp) {
    throw std::system_error(ESTALE, std::generic_category());
  }
  return {std::move(opened), file.offset, file.pack ? *stamp_of(file) : Stamp::of(status)};
}

Content Source::read(const SourceFile& file) const try {
  const OpenFile opened = open(file);
  Content content{opened.read(0, opened.stamp.bytes), opened.stamp, file.label};
  if (format_ == Format::lmdb) {
    content.bytes = image_in_datum(content.bytes, content.label);
  }
  return content;
} catch (const std::system_error& error) {
  throw Skip("cannot read it: " + error.code().message());
}

}  // namespace funnel::prepare
