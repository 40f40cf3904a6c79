#include "dataset/kinds/placeholder.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"
#include "dataset/file_names.hpp"
#include "dataset/kinds/other_formats.hpp"

namespace funnel {

namespace {

constexpr const char* kEmpty = "empty";
constexpr const char* kLfsPointer =
    "a Git LFS pointer, and not the file itself. Run git lfs pull, or use the URL that downloads "
    "the file";
constexpr const char* kWebPage =
    "a web page, such as a login or error page. Check its address, and that it needs no login";
constexpr const char* kServersText =
    "text, such as a server's error. Check its address, and your access to it";

bool is_control(unsigned char byte) {
  return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
}

}  // namespace

const char* placeholder_for_binary(std::string_view start) {
  constexpr std::size_t kLookedAt = 512;
  start = start.substr(0, kLookedAt);
  if (start.empty()) {
    return kEmpty;
  }
  if (start.starts_with("version https://git-lfs")) {
    return kLfsPointer;
  }
  if (std::ranges::any_of(start, is_control)) {
    return nullptr;
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  start.remove_prefix(start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  const std::string text = lower_case(std::string(trim(start)));
  if (text.starts_with('<') && mentions_any(text, {"<!doctype html", "<html", "<head", "<body"})) {
    return kWebPage;
  }
  const bool says_error =
      mentions_any(text, {"error", "denied", "forbidden", "unauthorized", "not found"});
  return says_error || text.starts_with('{') || text.starts_with('<') ? kServersText : nullptr;
}

const char* placeholder_for(std::string_view name, std::string_view start) {
  const char* found = placeholder_for_binary(start);
  if (found == nullptr || found == kEmpty || found == kLfsPointer) {
    return found;
  }
  return disk::has_image_extension(name) || other_format_of(name) != nullptr ? found : nullptr;
}

const char* placeholder_for_download(std::string_view name, std::string_view start) {
  constexpr std::array<std::string_view, 3> kPageEndings{".html", ".htm", ".xhtml"};
  return placeholder_for_binary(start) == kWebPage && !disk::ends_in_one_of(name, kPageEndings)
             ? kWebPage
             : placeholder_for(name, start);
}

}  // namespace funnel
