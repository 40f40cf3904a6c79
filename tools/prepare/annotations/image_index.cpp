#include "prepare/annotations/image_index.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "dataset/file_names.hpp"

namespace funnel::prepare {

namespace {

std::string_view without_first_folder(std::string_view name) {
  const std::size_t slash = name.find('/');
  return slash == std::string_view::npos ? "" : name.substr(slash + 1);
}

std::ptrdiff_t shared_folders(std::string_view one, std::string_view other) {
  return std::count(one.begin(), std::ranges::mismatch(one, other).in1, '/');
}

// As annotations/instances_val.json does of val/1.jpg.
std::ptrdiff_t folders_mentioned(std::string_view file, std::string_view image) {
  std::vector<std::string> folders = split(image, '/');
  folders.pop_back();
  return std::ranges::count_if(folders,
                               [&](const std::string& one) { return mentions_any(file, {one}); });
}

}  // namespace

std::string_view without_extension(std::string_view name) {
  const std::size_t dot = name.find_last_of("./");
  return dot != std::string_view::npos && name[dot] == '.' ? name.substr(0, dot) : name;
}

void ImageIndex::add(std::string_view name, bool is_mask) {
  for (std::string_view ending = without_extension(name); !ending.empty();
       ending = without_first_folder(ending)) {
    by_ending_[ending].push_back({name, is_mask});
  }
}

std::vector<std::string_view> ImageIndex::find(const std::string& name,
                                               std::string_view file) const {
  if (disk::has_other_image_extension(name)) {
    return {};  // it is copied as it is
  }
  const std::string path = replaced(name, "\\", "/");
  std::string_view ending = disk::has_image_extension(path) ? without_extension(path) : path;
  const std::string_view extension = std::string_view(path).substr(ending.size());
  while (!ending.empty() && !by_ending_.contains(ending)) {
    ending = without_first_folder(ending);
  }
  if (ending.empty()) {
    return {};
  }
  std::vector<std::string_view> best;
  std::tuple<bool, bool, std::ptrdiff_t, std::ptrdiff_t, bool> best_fit;
  for (const Image& image : by_ending_.at(ending)) {
    const std::tuple fit(image.name.ends_with(extension), !image.is_mask,
                         shared_folders(file, image.name), folders_mentioned(file, image.name),
                         image.name == path);
    if (fit > best_fit) {
      best.clear();
      best_fit = fit;
    }
    if (fit == best_fit) {
      best.push_back(image.name);
    }
  }
  return best;
}

}  // namespace funnel::prepare
