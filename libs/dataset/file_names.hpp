// What a file's name says that it holds.
#pragma once

#include <strings.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace funnel::disk {

inline constexpr std::array<std::string_view, 11> kImageExtensions{
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".dib", ".tif", ".tiff"};
inline constexpr std::string_view kLmdbDataFile = "data.mdb";

// In any case.
inline bool ends_in_one_of(std::string_view name, std::span<const std::string_view> endings) {
  return std::ranges::any_of(endings, [name](std::string_view ending) {
    return name.size() >= ending.size() &&
           strncasecmp(&name[name.size() - ending.size()], ending.data(), ending.size()) == 0;
  });
}

inline bool has_image_extension(std::string_view name) {
  return ends_in_one_of(name, kImageExtensions);
}

// Such as the "._" twin that macOS leaves of each file, and all that is in a hidden folder.
inline bool is_hidden_member(std::string_view name) {
  while (name.starts_with("./") || name.starts_with("../")) {
    name.remove_prefix(name.find('/') + 1);
  }
  return name.starts_with('.') || name.find("/.") != std::string_view::npos;
}

inline constexpr const char* kOtherImageLeftOut =
    "Left out an image in a format that Funnel does not read, ";

// Images that no decoder here reads.
inline bool has_other_image_extension(std::string_view name) {
  constexpr std::array<std::string_view, 11> kEndings{
      ".gif", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".ppm", ".pgm", ".exr", ".dng", ".dcm"};
  return ends_in_one_of(name, kEndings);
}

// Compressed ones too, so that they can be explained.
inline bool has_shard_extension(std::string_view name) {
  constexpr std::array<std::string_view, 7> kEndings{".tar",     ".tar.gz",  ".tgz",    ".tar.xz",
                                                     ".tar.zst", ".tar.bz2", ".tar.lz4"};
  return ends_in_one_of(name, kEndings);
}

}  // namespace funnel::disk
