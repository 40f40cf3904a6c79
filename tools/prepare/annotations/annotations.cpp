#include "prepare/annotations/annotations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "funnel/cpp/context.hpp"
#include "prepare/annotations/annotation_file.hpp"
#include "prepare/annotations/beside.hpp"
#include "prepare/raster.hpp"

namespace funnel::prepare {

namespace {

image::Size turned(image::Size size) { return {size.height, size.width}; }

// Of images that one name fits equally well.
std::optional<image::Size> size_among(const std::vector<std::string_view>& names,
                                      image::Size stated, const SourceSizes& sizes) {
  std::vector<image::Size> found;
  for (const std::string_view name : names) {
    if (const auto size = sizes.find(std::string(name)); size != sizes.end()) {
      if (size->second == stated || size->second == turned(stated)) {
        return size->second;
      }
      found.push_back(size->second);
    }
  }
  // Then it means one that was left out.
  if (found.empty() || (found.size() < names.size() && stated.width > 0)) {
    return std::nullopt;
  }
  if (std::ranges::count(found, found.front()) < std::ssize(found)) {
    throw Skip(fmt::format("it does not tell whether it means {} or {}", names[0], names[1]));
  }
  return found.front();
}

}  // namespace

Annotations::Annotations(const Source& source, const Request& request, std::vector<Record> earlier)
    : source_(source), request_(request), earlier_(std::move(earlier)) {
  if (request.size == 0) {
    return;
  }
  std::unordered_set<std::string_view> names;
  for (const SourceFile& image : source.images()) {
    index_.add(image.name, image.is_mask);
    names.insert(image.name);
  }
  for (const Record& record : earlier_) {
    if (!names.contains(record.name)) {
      index_.add(record.name, false);
    }
  }
  for (const SourceFile& image : source.images()) {
    for (const SourceFile& companion : image.companions) {
      examine(companion, Place::kSample);
    }
  }
  for (const SourceFile& file : source.other_files()) {
    examine(file, Place::kSource);
    names.insert(file.name);
  }
  beside_ = files_beside(source, request);
  for (const SourceFile& file : beside_) {
    // The source's own file of that name is the one that counts.
    if (names.insert(file.name).second) {
      examine(file, Place::kBeside);
    }
  }
  // Beside others that fit, they are for a split that is not here.
  if (!without_images_.empty() && scaled_.empty()) {
    for (const SourceFile* file : without_images_) {
      unscalable_.emplace_back(file, "it names no image of the source");
    }
  } else if (!without_images_.empty()) {
    warnings_.push_back(
        {"annotations_without_images",
         fmt::format("Not scaled, for naming no image of the source: {}, such as {}.",
                     counted(static_cast<double>(without_images_.size()), "file"),
                     without_images_.front()->name)});
  }
  refuse_unscalable();
}

void Annotations::examine(const SourceFile& file, Place place) try {
  throw_if_interrupted();
  if (request_.unscaled.matches(file.name) || unscalable_.size() > 1) {
    return;
  }
  const AnnotationFile content(source_, file);
  bool names_an_image = place == Place::kSample;
  std::string why = "only COCO's JSON and VOC's XML are scaled";
  try {
    const auto note = [&](const std::string& name, image::Size /*stated*/) {
      names_an_image = names_an_image || !images_named(name, file).empty();
      return Scale{};
    };
    if (content.scaled(note)) {
      if (names_an_image) {
        take(file, place);
      } else if (place == Place::kSource && content.has_pixels(index_)) {
        without_images_.push_back(&file);
      }
      return;
    }
    if (!content.has_pixels(index_)) {
      return;
    }
  } catch (const Skip& reason) {
    why = reason.what();
  }
  if (place != Place::kBeside || names_an_image || content.is_about(index_)) {
    unscalable_.emplace_back(&file, why);
  }
} catch (const Skip&) {
  return;  // it cannot be read, which copying it will report
}

void Annotations::take(const SourceFile& file, Place place) {
  if (place == Place::kBeside && !top_folder_of(file.name).empty() && !request_.packs() &&
      !source_.classes().empty()) {
    const std::string folder = file.path.substr(0, file.path.size() - file.name.size());
    throw Skip("among the class folders, its own would be one more. Give " + shell_word(folder) +
               " as the source, and it is scaled");
  }
  scaled_.insert(&file);
  if (place != Place::kSample) {
    files_.push_back(&file);
  }
}

void Annotations::refuse_unscalable() const {
  if (unscalable_.empty()) {
    return;
  }
  const auto& [file, why] = unscalable_.front();
  const std::string extension = fs::path(file->name).extension();
  reject(fmt::format(
      "{} has annotations in pixels, which would not fit the resized images: {}. Nothing was "
      "written. Convert them to COCO, VOC or YOLO, or pack the images without --size. To resize "
      "and leave them as they are, add --unscaled {}",
      source_.path_of(*file).string(), why,
      shell_word(unscalable_.size() > 1 ? '*' + extension : file->name)));
}

std::vector<std::string_view> Annotations::images_named(const std::string& name,
                                                        const SourceFile& file) const {
  // Loaders pair VOC's files by their own names, and those inside are often stale. A shard's
  // members are paired so too.
  if (file.pack || !lower_case(file.name).ends_with(".json")) {
    if (auto found = index_.find(std::string(without_extension(file.name)), file.name);
        !found.empty()) {
      return found;
    }
  }
  return index_.find(name, file.name);
}

Scale Annotations::scale_of(image::Size source_size, image::Size stated) const {
  // An annotation may describe the image as EXIF turns it.
  const image::Size from = stated == turned(source_size) ? stated : source_size;
  const image::Size to = with_shorter_side(from, request_.size);
  return {static_cast<double>(to.width) / from.width, static_cast<double>(to.height) / from.height,
          to};
}

std::optional<std::string> Annotations::scaled(const SourceFile& file,
                                               const SourceSizes& sizes) const {
  bool has_an_image = false;
  const auto find = [&](const std::string& name, image::Size stated) -> std::optional<Scale> {
    const std::vector<std::string_view> names = images_named(name, file);
    if (names.empty()) {
      return Scale{};
    }
    const std::optional<image::Size> size = size_among(names, stated, sizes);
    if (!size) {
      return std::nullopt;
    }
    has_an_image = true;
    Scale scale = scale_of(*size, stated);
    // Or it would lead a loader back to the original.
    if (std::error_code ignored; name.starts_with('/') && !request_.packs() &&
                                 fs::equivalent(name, source_.root() / names.front(), ignored)) {
      scale.name = request_.destination / names.front();
    }
    return scale;
  };
  std::optional<std::string> text = AnnotationFile(source_, file).scaled(find);
  if (!text) {
    throw Skip("it changed during the run");
  }
  return has_an_image ? std::move(text) : std::nullopt;
}

std::string Annotations::scaled(const SourceFile& companion, image::Size source_size) const {
  const auto find = [&](const std::string& /*name*/, image::Size stated) {
    return scale_of(source_size, stated);
  };
  return AnnotationFile(source_, companion).scaled(find).value();
}

}  // namespace funnel::prepare
