#include "list_dataset.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>

#include "file.hpp"
#include "file_list.hpp"
#include "file_names.hpp"
#include "folder_tree.hpp"
#include "lmdb_records.hpp"
#include "path_pattern.hpp"
#include "tar_members.hpp"
#include "tar_shards.hpp"
#include "util/archive_magic.hpp"
#include "util/path_pattern.hpp"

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

Listing list_folder(const std::string& path, const Progress& progress) {
  const std::filesystem::path data_file = std::filesystem::path(path) / kLmdbDataFile;
  if (std::error_code ignored; std::filesystem::is_regular_file(data_file, ignored)) {
    return list_lmdb_records(data_file, progress);
  }
  FolderTree tree = walk_folder_tree(path, progress);
  if (!tree.images.items.empty()) {
    warn_if_shards_outweigh_images(tree);
    return std::move(tree.images);
  }
  if (!tree.shards.empty()) {
    Listing listing = list_tar_shards(tree.shards, path, progress);
    listing.unreadable_folders = std::move(tree.images.unreadable_folders);
    return listing;
  }
  if (!tree.databases.empty()) {
    throw BadInput("no images in " + path +
                   ", but it holds an LMDB. Give that folder itself: " + tree.databases.front());
  }
  throw BadInput(no_images_message(path, tree.images) + "; nor is there a .tar or a data.mdb");
}

Listing list_by_content(const std::string& path, const Progress& progress) {
  const std::string start = File(path.c_str()).text(0, 512);
  if (has_lmdb_magic(start) || path.ends_with(".mdb")) {
    return list_lmdb_records(path, progress);
  }
  if (starts_like_archive(start) || has_shard_extension(path)) {
    return list_tar_shards({path}, path, progress);
  }
  if (has_image_extension(path)) {
    throw BadInput(path + " is one image. Give its folder");
  }
  return read_file_list(path, progress);
}

// A glob also matches what lies beside the data, such as notes and indexes.
Listing list_matches(std::vector<std::string> files, const std::string& pattern,
                     const Progress& progress) {
  const auto images = std::ranges::count_if(files, has_image_extension);
  const auto shards = std::ranges::count_if(files, has_shard_extension);
  if (images > 0 && shards > 0) {
    throw BadInput(pattern + " matches both images and tar files. Narrow it to one kind");
  }
  if (images > 0) {
    std::erase_if(files, std::not_fn(has_image_extension));
    return list_files(files, progress);
  }
  if (shards > 0) {
    std::erase_if(files, std::not_fn(has_shard_extension));
  }
  return list_tar_shards(files, pattern, progress);
}

}  // namespace

Listing list_dataset(const std::string& path, const Progress& progress) try {
  if (const auto folder = folder_of_pattern(path)) {
    return list_matches(files_matching(path, *folder), path, progress);
  }
  std::error_code ignored;
  if (std::filesystem::is_fifo(path, ignored)) {
    throw BadInput(path + " is a pipe, and a dataset is read more than once. Save it to a file");
  }
  return std::filesystem::is_regular_file(path, ignored) ? list_by_content(path, progress)
                                                         : list_folder(path, progress);
} catch (const std::system_error& error) {
  throw BadInput("cannot read " + path + ": " + error.code().message());
}

}  // namespace funnel::disk
