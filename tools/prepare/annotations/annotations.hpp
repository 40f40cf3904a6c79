// The files that hold coordinates in pixels, and so must change as the images do.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "prepare/annotations/image_index.hpp"
#include "prepare/annotations/scale.hpp"
#include "prepare/journal.hpp"
#include "prepare/selection.hpp"

namespace funnel::prepare {

// Of each image in the destination, by name: the size of its source, as stored.
using SourceSizes = std::unordered_map<std::string, image::Size>;

class Annotations {
 public:
  // Changes nothing. Rejects annotations that cannot be scaled. An earlier run's images count as
  // the source's, since they may only be offline.
  Annotations(const Source& source, const Request& request, std::vector<Record> earlier);

  // COCO's and VOC's, of the source's other files and of those beside it.
  [[nodiscard]] const Files& files() const { return files_; }
  // Also of a sample's companions.
  [[nodiscard]] bool scales(const SourceFile& file) const { return scaled_.contains(&file); }
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }

  // Nothing if none of its images is in the destination. Both throw Skip.
  [[nodiscard]] std::optional<std::string> scaled(const SourceFile& file,
                                                  const SourceSizes& sizes) const;
  [[nodiscard]] std::string scaled(const SourceFile& companion, image::Size source_size) const;

 private:
  enum class Place : std::uint8_t { kSource, kSample, kBeside };

  void examine(const SourceFile& file, Place place);
  void take(const SourceFile& file, Place place);
  void refuse_unscalable() const;
  [[nodiscard]] std::vector<std::string_view> images_named(const std::string& name,
                                                           const SourceFile& file) const;
  [[nodiscard]] Scale scale_of(image::Size source_size, image::Size stated) const;

  const Source& source_;
  const Request& request_;
  std::vector<Record> earlier_;
  std::vector<SourceFile> beside_;
  ImageIndex index_;
  Files files_;
  std::unordered_set<const SourceFile*> scaled_;
  // Each with the reason.
  std::vector<std::pair<const SourceFile*, std::string>> unscalable_;
  Files without_images_;
  std::vector<Warning> warnings_;
};

}  // namespace funnel::prepare
