#include "dataset/list_dataset.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>

#include "dataset/file.hpp"
#include "dataset/file_list.hpp"
#include "dataset/file_names.hpp"
#include "dataset/folder_tree.hpp"
#include "dataset/kinds/archive_magic.hpp"
#include "dataset/kinds/other_formats.hpp"
#include "dataset/kinds/path_pattern.hpp"
#include "dataset/lmdb_records.hpp"
#include "dataset/masks.hpp"
#include "dataset/pattern_expansion.hpp"
#include "dataset/tar_members.hpp"
#include "dataset/tar_shards.hpp"

namespace funnel::disk {

namespace {

// One preview picture beside the shards must not pass for the dataset unremarked.
void warn_if_shards_outweigh_images(FolderTree& tree) {
  std::uint64_t image_bytes = 0;
  for (const Listing::Item& item : tree.images.items) {
    image_bytes += item.bytes;
  }
  std::uint64_t shard_bytes = 0;
  for (const std::string& shard : tree.shards) {
    std::error_code error;
    const std::uint64_t bytes = std::filesystem::file_size(shard, error);
    shard_bytes += error ? 0 : bytes;
  }
  // The archive that the images were unpacked from weighs about as much as they do.
  if (shard_bytes > 2 * image_bytes) {
    const std::string folder = std::filesystem::path(tree.shards.front()).parent_path();
    tree.images.warnings.push_back(
        {"shards_ignored",
         "The folder's loose images were read, and not its tar files, which hold more. To read "
         "those, give '" +
             folder + "/*.tar', with the quotes."});
  }
}

std::string why_no_images(const std::string& path, const FolderTree& tree,
                          const DatasetOptions& options) {
  if (options.include.is_set()) {
    return options.no_match_text(path);
  }
  if (!tree.databases.empty()) {
    return "no images in " + path +
           ", but it holds an LMDB. Give that folder itself: " + tree.databases.front();
  }
  if (tree.other_data.count() > 0) {
    return "no images in " + path + ", but it holds " + tree.other_data.text();
  }
  std::string message = "no images in " + path + ": no file in it or below it ends in";
  for (const std::string_view extension : kImageExtensions) {
    message.append(" ").append(extension);
  }
  if (tree.images.unreadable_folders.any()) {
    message += "; cannot list " + tree.images.unreadable_folders.first();
  }
  return message + "; nor is there a .tar or a data.mdb. To read files of other names, set " +
         "disk_read's \"include\"";
}

Listing list_folder(const std::string& path, const DatasetOptions& options,
                    const Progress& progress) {
  const std::filesystem::path data_file = std::filesystem::path(path) / kLmdbDataFile;
  if (std::error_code ignored; std::filesystem::is_regular_file(data_file, ignored)) {
    return list_lmdb_records(data_file, options, progress);
  }
  FolderTree tree = walk_folder_tree(path, options, progress);
  if (!tree.images.items.empty()) {
    warn_if_shards_outweigh_images(tree);
    if (tree.other_data.count() > tree.images.items.size()) {
      tree.images.warnings.push_back(
          {"other_data_ignored", "The folder's images were read, but most of its files hold " +
                                     tree.other_data.text() + "."});
    }
    return std::move(tree.images);
  }
  if (tree.shards.empty()) {
    throw BadInput(why_no_images(path, tree, options));
  }
  Listing listing = list_tar_shards(tree.shards, path, options, progress);
  listing.unreadable_folders = std::move(tree.images.unreadable_folders);
  return listing;
}

Listing list_by_content(const std::string& path, const DatasetOptions& options,
                        const Progress& progress) {
  const std::string start = File(path.c_str()).text(0, 65536);
  if (has_lmdb_magic(start) || path.ends_with(".mdb")) {
    return list_lmdb_records(path, options, progress);
  }
  if (const std::string text = explain_other_file(path, start);
      !text.empty() && !has_tar_magic(start)) {
    throw BadInput(text);
  }
  if (starts_like_archive(start.substr(0, 512)) || has_shard_extension(path)) {
    return list_tar_shards({path}, path, options, progress);
  }
  if (has_image_extension(path)) {
    throw BadInput(path + " is one image. Give its folder");
  }
  return read_file_list(path, options, progress);
}

// A glob also matches what lies beside the data, such as notes and indexes.
Listing list_matches(const std::string& pattern, const std::filesystem::path& folder,
                     const DatasetOptions& options, const Progress& progress) {
  const std::string root = folder / "";
  std::vector<std::string> files = files_matching(pattern, folder);
  const auto is_item = [&](const std::string& file) {
    return !has_shard_extension(file) && options.is_item(file.substr(root.size()));
  };
  const auto images = std::ranges::count_if(files, is_item);
  const auto shards = std::ranges::count_if(files, has_shard_extension);
  if (images > 0 && shards > 0) {
    throw BadInput(pattern + " matches both images and tar files. Narrow it to one kind");
  }
  if (images > 0) {
    Cases other_images;
    for (const std::string& file : files) {
      if (!options.include.is_set() && has_other_image_extension(file)) {
        other_images.add(file);
      }
    }
    std::erase_if(files, std::not_fn(is_item));
    Listing listing = list_files(files, root, progress);
    other_images.warn(listing, "items_left_out", kOtherImageLeftOut);
    return listing;
  }
  if (shards > 0) {
    std::erase_if(files, std::not_fn(has_shard_extension));
  } else if (const OtherFormat* format = other_format_of(files.front())) {
    throw BadInput(pattern + " matches " + other_format_text(*format, files.front()));
  } else if (options.include.is_set() && has_image_extension(files.front())) {
    throw BadInput(options.no_match_text(pattern));
  }
  return list_tar_shards(files, pattern, options, progress);
}

void refuse_options_of_lists(const std::string& path, const DatasetOptions& options) {
  if (options != DatasetOptions{.include = options.include}) {
    throw BadInput(path + " is not a list file, so leave out disk_read's \"root\", " +
                   "\"extension\", \"path_column\" and \"label_column\"");
  }
}

Listing list_any(const std::string& path, const DatasetOptions& options, const Progress& progress) {
  if (const auto folder = folder_of_pattern(path)) {
    refuse_options_of_lists(path, options);
    return list_matches(path, *folder, options, progress);
  }
  std::error_code ignored;
  if (std::filesystem::is_fifo(path, ignored)) {
    throw BadInput(path + " is a pipe, and a dataset is read more than once. Save it to a file");
  }
  if (std::filesystem::is_regular_file(path, ignored)) {
    return list_by_content(path, options, progress);
  }
  refuse_options_of_lists(path, options);
  return list_folder(path, options, progress);
}

}  // namespace

Listing list_dataset(const std::string& path, const DatasetOptions& options,
                     const Progress& progress) try {
  Listing listing = list_any(path, options, progress);
  if (listing.is_packed()) {
    refuse_options_of_lists(path, options);
  }
  if (!options.include.is_set()) {
    warn_of_masks(listing);
  }
  return listing;
} catch (const std::system_error& error) {
  throw BadInput("cannot read " + path + ": " + error.code().message());
}

}  // namespace funnel::disk
