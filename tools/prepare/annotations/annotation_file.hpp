// Reads a file that may hold annotations, in the format that its name and its start suggest.
#pragma once

#include <optional>
#include <string>

#include "prepare/annotations/image_index.hpp"
#include "prepare/annotations/scale.hpp"
#include "prepare/source.hpp"

namespace funnel::prepare {

class AnnotationFile {
 public:
  // Throws Skip if it cannot be read.
  AnnotationFile(const Source& source, const SourceFile& file);

  // As scaled_coco and scaled_voc.
  [[nodiscard]] std::optional<std::string> scaled(const FindScale& find) const;
  // In any format, as far as can be told.
  [[nodiscard]] bool has_pixels(const ImageIndex& images) const;
  // Whether it is named after one of those, or mentions one.
  [[nodiscard]] bool is_about(const ImageIndex& images) const;

 private:
  enum class Syntax : std::uint8_t { kOther, kJson, kXml, kTable };

  const std::string& name_;
  Syntax syntax_ = Syntax::kOther;
  std::string text_;  // only the start, of what cannot be scaled
};

}  // namespace funnel::prepare
