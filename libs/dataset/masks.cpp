#include "dataset/masks.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "base/text.hpp"
#include "dataset/file_names.hpp"

namespace funnel::disk {

namespace {

constexpr std::array<std::string_view, 5> kLosslessEndings{".png", ".bmp", ".dib", ".tif", ".tiff"};

constexpr std::array<std::string_view, 25> kMaskFolders{"/mask",
                                                        "masks",
                                                        "/label",
                                                        "labels",
                                                        "/annotations",
                                                        "/ann_dir",
                                                        "/gt",
                                                        "_gt",
                                                        "/gtfine",
                                                        "/gtcoarse",
                                                        "/groundtruth",
                                                        "/ground_truth",
                                                        "/seg",
                                                        "/segs",
                                                        "/segmentation",
                                                        "/segmentations",
                                                        "/trimaps",
                                                        "/trimap",
                                                        "/depth",
                                                        "/depths",
                                                        "/segmentationclass",
                                                        "/segmentationclassaug",
                                                        "/segmentationobject",
                                                        "/labelstr",
                                                        "/annotation"};

constexpr std::array<std::string_view, 13> kMaskSuffixes{
    "mask",   "masks", "seg",      "segmentation",  "gt",          "label",  "labels",
    "trimap", "depth", "labelids", "labeltrainids", "instanceids", "segmask"};

// So that a name stands for itself in a glob.
std::string escaped(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    text.append(std::string_view("*?[\\(|){},").find(letter) == std::string_view::npos ? "" : "\\");
    text.push_back(letter);
  }
  return text;
}

std::string any_of(const std::set<std::string>& patterns) {
  return join({patterns.begin(), patterns.end()}, "|");
}

}  // namespace

std::string mask_pattern_of(std::string_view name) {
  if (!ends_in_one_of(name, kLosslessEndings)) {
    return "";
  }
  for (std::size_t start = 0, end = 0; (end = name.find('/', start)) != std::string_view::npos;
       start = end + 1) {
    const std::string_view folder = name.substr(start, end - start);
    if (ends_in_one_of('/' + std::string(folder), kMaskFolders)) {
      return (start == 0 ? "" : "*/") + escaped(folder) + "/*";
    }
  }
  const std::string_view stem = name.substr(0, name.rfind('.'));
  const std::size_t joint = stem.find_last_of("._-/");
  if (joint == std::string_view::npos) {
    return "";
  }
  const auto is_suffix = [word = stem.substr(joint + 1)](std::string_view suffix) {
    return word.size() == suffix.size() && ends_in_one_of(word, {&suffix, 1});
  };
  return std::ranges::any_of(kMaskSuffixes, is_suffix) ? '*' + std::string(stem.substr(joint)) : "";
}

void warn_of_masks(Listing& listing) {
  Cases masks;
  std::set<std::string> patterns;
  std::set<std::string> mask_endings;
  std::set<std::string> photo_endings;
  for (std::uint64_t id = 0; id < listing.items.size(); ++id) {
    const std::string name = listing.name_in_dataset(id);
    const std::string pattern = mask_pattern_of(name);
    if (!pattern.empty()) {
      masks.add(name);
      patterns.insert(pattern);
    }
    if (has_image_extension(name)) {
      (pattern.empty() ? photo_endings : mask_endings).insert(name.substr(name.rfind('.') + 1));
    }
  }
  if (photo_endings.empty()) {
    return;
  }
  const bool share_an_ending = std::ranges::any_of(
      mask_endings, [&](const std::string& ending) { return photo_endings.contains(ending); });
  const std::string include =
      (share_an_ending ? "!(" + any_of(patterns) + ")." : "*.") +
      (photo_endings.size() > 1 ? "@(" + any_of(photo_endings) + ")" : *photo_endings.begin());
  masks.warn(
      listing, "masks_as_images", "Counted as an image what is named like a mask: ",
      ". To leave masks out, set \"include\": --set " + shell_word("disk_read.include=" + include));
}

}  // namespace funnel::disk
