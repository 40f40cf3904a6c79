#include "dataset/kinds/other_formats.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"

namespace funnel {

namespace {

constexpr std::string_view kOwnLoader =
    "Give the Python dataset that reads it: funnel run FILE.py:NAME. To time the reads alone, set "
    "disk_read's \"include\" and leave out decode";
constexpr std::string_view kConvert =
    "Convert it to JPEG, or give the Python dataset that reads it: funnel run FILE.py:NAME";

constexpr std::array<OtherFormat, 12> kOtherFormats{{
    {"Parquet", " parquet pq ", kOwnLoader},
    {"Arrow", " arrow feather ", kOwnLoader},
    {"TFRecord", " tfrecord tfrecords tfrec ", kOwnLoader},
    {"HDF5", " h5 hdf5 hdf ", kOwnLoader},
    {"NumPy", " npy npz ", kOwnLoader},
    {"audio", " wav flac mp3 ogg oga opus m4a aac aif aiff wma ", kOwnLoader},
    {"video", " mp4 avi mkv mov webm mpg mpeg m4v ", kOwnLoader},
    {"DICOM", " dcm ", kOwnLoader},
    {"zip", " zip ", "Unpack it, and give the folder"},
    {"HEIC", " heic heif ", kConvert},
    {"AVIF", " avif ", kConvert},
    {"GIF", " gif ", kConvert},
}};

// TensorFlow numbers its shards after the extension: train.tfrecord-00001-of-00064.
std::string ending_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  std::string ending(dot == std::string_view::npos ? "" : name.substr(dot + 1));
  ending.resize(std::min(ending.size(), ending.find("-0")));
  return lower_case(ending);
}

}  // namespace

const OtherFormat* other_format_of(std::string_view name) {
  const std::string word = ' ' + ending_of(name) + ' ';
  const auto* const found = std::ranges::find_if(kOtherFormats, [&word](const OtherFormat& format) {
    return format.endings.find(word) != std::string_view::npos;
  });
  return found == kOtherFormats.end() ? nullptr : found;
}

std::string other_format_text(const OtherFormat& format, std::string_view example) {
  return std::string(format.name) + " data, such as " + std::string(example) +
         ", which disk_read does not read. " + std::string(format.next_step);
}

std::string explain_other_file(const std::string& path, std::string_view start) {
  if (const OtherFormat* format = other_format_of(path)) {
    return path + " holds " + std::string(format->name) + " data, which disk_read does not read. " +
           std::string(format->next_step);
  }
  const std::string ending = ending_of(path);
  if (mentions_any(start, {"\"pipeline\"", "pipeline:"})) {
    return "";
  }
  if (ending == "json" &&
      mentions_any(start, {"\"images\"", "\"annotations\"", "\"categories\""})) {
    return path +
           " holds COCO annotations, and no images. Give the folder of the images that it names";
  }
  if ((ending == "yaml" || ending == "yml") && mentions_any(start, {"train:"}) &&
      mentions_any(start, {"names:", "nc:"})) {
    return path + " describes a YOLO dataset. Give the folder or list that its \"train\" names";
  }
  return "";
}

}  // namespace funnel
