// What the headings of a table say that its columns hold.
#pragma once

#include <cstdint>
#include <string_view>

namespace funnel::disk {

enum class Heading : std::uint8_t {
  unknown,
  images,      // such as "image" or "file_name"
  companions,  // such as "mask_path"
};

Heading kind_of_heading(std::string_view heading);

bool is_label_heading(std::string_view heading);

}  // namespace funnel::disk
