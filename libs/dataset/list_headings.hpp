// What the headings of a table say that its columns hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace funnel::disk {

enum class Heading : std::uint8_t {
  unknown,
  images,      // such as "image" or "file_name"
  companions,  // such as "mask_path"
};

Heading kind_of_heading(std::string_view heading);

// The lower, the likelier that the column holds labels. Nothing if it is no heading of labels.
std::optional<std::size_t> label_priority(std::string_view heading);

}  // namespace funnel::disk
