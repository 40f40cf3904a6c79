#include "prepare/annotations/annotation_file.hpp"

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "dataset/file_names.hpp"
#include "dataset/masks.hpp"
#include "funnel/cpp/context.hpp"
#include "prepare/annotations/coordinates.hpp"

namespace funnel::prepare {

namespace {

constexpr std::uint64_t kStartBytes = 1U << 20U;

constexpr std::array<std::string_view, 5> kJsonEndings{".json", ".jsonl", ".ndjson", ".odgt",
                                                       ".manifest"};
constexpr std::array<std::string_view, 3> kTableEndings{".csv", ".tsv", ".txt"};
constexpr std::array<std::string_view, 8> kArrayEndings{".mat",    ".npy", ".npz",  ".pkl",
                                                        ".pickle", ".h5",  ".hdf5", ".parquet"};

bool ends_in(std::string_view name, std::string_view ending) {
  return disk::ends_in_one_of(name, {&ending, 1});
}

// As 12.txt, 12.jpg.txt, 12_mask.gif and gt_12.txt are after 12.jpg.
bool is_named_after(const std::string& name, const ImageIndex& images) {
  const std::string stem = fs::path(name).stem();
  return std::ranges::any_of(
      std::array{stem, stem.substr(0, stem.find_last_of("._-")), stem.substr(stem.find('_') + 1)},
      [&](const std::string& image) { return !images.find(image, name).empty(); });
}

}  // namespace

AnnotationFile::AnnotationFile(const Source& source, const SourceFile& file) : name_(file.name) {
  // Stanford Dogs has VOC's files without an extension.
  const bool is_bare = without_extension(name_) == name_;
  syntax_ = disk::ends_in_one_of(name_, kJsonEndings)    ? Syntax::kJson
            : disk::ends_in_one_of(name_, kTableEndings) ? Syntax::kTable
            : is_bare || ends_in(name_, ".xml")          ? Syntax::kXml
                                                         : Syntax::kOther;
  if (syntax_ == Syntax::kOther || file.bytes == 0) {
    return;
  }
  try {
    const OpenFile opened = source.open(file);
    std::string bytes = opened.read(0, syntax_ == Syntax::kTable ? kStartBytes / 8 : kStartBytes);
    text_ = to_utf8(bytes);
    if (is_bare && !mentions_any(text_, {"<annotation"})) {
      syntax_ = Syntax::kOther;
    }
    const bool may_be_coco =
        ends_in(name_, ".json") &&
        mentions_any(text_, {"\"images\"", "\"annotations\"", "\"categories\""});
    if (bytes.size() < opened.stamp.bytes && (may_be_coco || syntax_ == Syntax::kXml)) {
      bytes = opened.read(0, opened.stamp.bytes);
      text_ = to_utf8(bytes);
    }
    // XML names its own encoding. Its parser reads any that has ASCII in single bytes.
    if (syntax_ == Syntax::kXml && bytes.find('\0') == std::string::npos) {
      text_ = std::move(bytes);
    } else if (syntax_ == Syntax::kXml && text_.starts_with("<?xml")) {
      text_.erase(0, text_.find('>') + 1);
    }
  } catch (const std::system_error& error) {
    throw Skip("cannot read it: " + error.code().message());
  }
}

std::optional<std::string> AnnotationFile::scaled(const FindScale& find) const {
  return syntax_ == Syntax::kXml   ? scaled_voc(text_, find)
         : ends_in(name_, ".json") ? scaled_coco(text_, find)
                                   : std::nullopt;
}

bool AnnotationFile::has_pixels(const ImageIndex& images) const {
  const std::string name = lower_case(name_);
  const bool is_named_for_shapes =
      mentions_any(name, {"bbox", "boxes", "keypoint", "landmark", "joints"});
  switch (syntax_) {
    case Syntax::kJson:
      return json_has_pixels(text_);
    case Syntax::kXml:
      return xml_has_pixels(text_);
    case Syntax::kTable:
      return table_has_pixels(text_) ||
             (rows_have_boxes(text_) && (is_named_for_shapes || is_about(images) ||
                                         mentions_any(name, {"gt.", "groundtruth", "det.txt"})));
    case Syntax::kOther:
      break;
  }
  // These are told by their names alone: arrays, and masks in a format that is not resized.
  const bool is_array = disk::ends_in_one_of(name, kArrayEndings);
  return name.ends_with(".pts") || (is_array && is_named_for_shapes) ||
         ((is_array || disk::has_other_image_extension(name)) &&
          !disk::mask_pattern_of(std::string(without_extension(name)) + ".png").empty() &&
          is_named_after(name_, images));
}

bool AnnotationFile::is_about(const ImageIndex& images) const {
  // A short word could be any number.
  constexpr std::size_t kLeastLetters = 6;
  return is_named_after(name_, images) ||
         std::ranges::any_of(
             words_in(std::string_view(text_).substr(0, kStartBytes)), [&](std::string_view word) {
               return (word.size() >= kLeastLetters || disk::has_image_extension(word)) &&
                      !images.find(std::string(word), name_).empty();
             });
}

}  // namespace funnel::prepare
