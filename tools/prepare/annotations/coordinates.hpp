// Recognises coordinates in pixels, in formats that cannot be scaled. They have the usual names,
// and most of them are too large to be shares of a side. Each text may be cut short.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prepare/annotations/xml.hpp"

namespace funnel::prepare {

std::optional<double> number_in(std::string_view text);
// What lies between blanks, commas, quotes, brackets and the like.
std::vector<std::string_view> words_in(std::string_view text);

bool names_coordinates(std::string_view key);

// Also of several documents, one to a line.
bool json_has_pixels(std::string_view text);
bool xml_has_pixels(std::string text);
// In its own value and attributes.
bool xml_part_has_pixels(const xml::Node& node);
bool table_has_pixels(std::string_view text);
// Whether most rows of a table without a heading have four large numbers on end.
bool rows_have_boxes(std::string_view text);

}  // namespace funnel::prepare
