// Formats in which datasets are shipped, and which disk_read does not read.
#pragma once

#include <string>
#include <string_view>

namespace funnel {

struct OtherFormat {
  std::string_view name;
  std::string_view endings;  // each after a space
  std::string_view next_step;
};

// By the file's name, or null.
const OtherFormat* other_format_of(std::string_view name);

// "Parquet files, such as NAME", and what to do with them.
std::string other_format_text(const OtherFormat& format, std::string_view example);

// What a file is and what to do with it, if it is in such a format or only describes a dataset, as
// COCO's JSON and YOLO's YAML do. Otherwise nothing.
std::string explain_other_file(const std::string& path, std::string_view start);

}  // namespace funnel
