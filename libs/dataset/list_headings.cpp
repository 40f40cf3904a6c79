#include "dataset/list_headings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "base/text.hpp"

namespace funnel::disk {

namespace {

// "Class ID" and "class_id" are one heading.
std::string small_letters_of(std::string_view heading) {
  std::string letters;
  for (const unsigned char letter : heading) {
    if (std::isalpha(letter) != 0) {
      letters += static_cast<char>(std::tolower(letter));
    }
  }
  return letters;
}

}  // namespace

Heading kind_of_heading(std::string_view heading) {
  const std::string letters = small_letters_of(heading);
  if (mentions_any(letters, {"mask", "seg", "label", "annot", "target", "truth", "depth", "trimap",
                             "matte", "thumb"}) ||
      letters.starts_with("gt") || letters.ends_with("gt")) {
    return Heading::companions;
  }
  return mentions_any(letters, {"image", "img", "photo", "picture", "rgb", "input", "file", "path"})
             ? Heading::images
             : Heading::unknown;
}

std::optional<std::size_t> label_priority(std::string_view heading) {
  constexpr std::array<std::string_view, 11> kKnown{"label",   "labels",     "labelid",   "class",
                                                    "classid", "classindex", "classname", "cls",
                                                    "target",  "category",   "categoryid"};
  // "y1" is the edge of a box.
  if (heading == "y" || heading == "Y") {
    return kKnown.size();
  }
  const auto priority = static_cast<std::size_t>(
      std::ranges::find(kKnown, small_letters_of(heading)) - kKnown.begin());
  return priority < kKnown.size() ? std::optional(priority) : std::nullopt;
}

}  // namespace funnel::disk
