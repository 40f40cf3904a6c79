#include "prepare/boxes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "prepare/selection.hpp"

namespace funnel::prepare {

namespace {

struct BoxFormat {
  const char* ending;
  const char* mark;
  const char* name;
};

// YOLO's boxes are shares of the sides, and need no change.
constexpr std::array<BoxFormat, 3> kBoxFormats{
    {{".json", "\"bbox\"", "COCO"}, {".xml", "<bndbox>", "VOC"}, {".csv", "xmin", "a table"}}};

constexpr std::size_t kFilesOfEachFormat = 16;

bool has_mark(const Source& source, const SourceFile& file, std::string_view mark) try {
  // COCO lists all of its images before the first box.
  constexpr std::uint64_t kMostBytes = 100'000'000;
  constexpr std::uint64_t kChunkBytes = 1'000'000;
  const OpenFile opened = source.open(file);
  for (std::uint64_t start = 0; start < std::min(opened.stamp.bytes, kMostBytes);
       start += kChunkBytes) {
    if (opened.read(start, kChunkBytes + mark.size()).find(mark) != std::string::npos) {
      return true;
    }
  }
  return false;
} catch (const std::system_error&) {
  return false;
}

std::vector<SourceFile> annotations_beside(const Source& source) {
  std::vector<SourceFile> files;
  std::error_code error;
  // COCO's images are in train2017 or in images/train2017.
  for (const char* place : {"../annotations", "../Annotations", "../../annotations"}) {
    for (fs::directory_iterator entry((source.root() / place).lexically_normal(), error), end;
         !error && entry != end && files.size() < kFilesOfEachFormat; entry.increment(error)) {
      if (entry->is_regular_file(error)) {
        files.push_back({.name = entry->path().filename(),
                         .bytes = entry->file_size(error),
                         .path = entry->path()});
      }
    }
  }
  return files;
}

}  // namespace

std::optional<Warning> find_boxes_in_pixels(const Source& source) {
  const std::vector<SourceFile> beside = annotations_beside(source);
  for (const BoxFormat& format : kBoxFormats) {
    for (const std::vector<SourceFile>* files :
         {&source.other_files(), &source.images().front().companions, &beside}) {
      Files candidates;
      for (const SourceFile& file : *files) {
        if (file.bytes > 0 && file.name.ends_with(format.ending)) {
          candidates.push_back(&file);
        }
      }
      for (const SourceFile* file : spread_evenly(candidates, kFilesOfEachFormat)) {
        if (has_mark(source, *file, format.mark)) {
          return Warning{
              "boxes_in_pixels",
              fmt::format("{} has boxes in pixels ({}), which will not fit the resized "
                          "images. Scale them as each image is scaled, or pack without --size.",
                          source.path_of(*file).string(), format.name)};
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace funnel::prepare
