#include "planning/config/dataset_path.hpp"

#include <cctype>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "dataset/kinds/archive_magic.hpp"
#include "dataset/kinds/other_formats.hpp"
#include "dataset/kinds/path_pattern.hpp"

namespace funnel {

namespace {

// Without white space, and in lower case.
std::string squeezed_lower_case(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return lower_case(text);
}

bool resembles_json(std::string_view text) {
  return text.starts_with("{\"") || text.starts_with("[\"") || text.starts_with("[{") ||
         text.starts_with("/*") || mentions_any(text, {"pipeline\":", "pipeline':", "stage\":"});
}

}  // namespace

std::filesystem::path dataset_location(const Setting& setting,
                                       const std::filesystem::path& config_dir) {
  if (const Value typed = setting.as(typed_spec("path", FUNNEL_PARAM_STRING));
      is_url(to_text(typed))) {
    return to_text(typed);
  }
  const auto path =
      std::get<std::string>(setting.as(typed_spec("path", FUNNEL_PARAM_PATH), config_dir));
  return folder_of_pattern(path) ? std::filesystem::path(path) : existing_path(setting, config_dir);
}

bool names_dataset(const std::filesystem::path& path) {
  if (is_url(path.native())) {
    return true;
  }
  // A pipe is a config, and can be read only once.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    return std::filesystem::is_directory(path, ignored) || folder_of_pattern(path);
  }
  constexpr std::size_t kBytesToJudgeBy = 65536;
  const std::string start = read_file(path, kBytesToJudgeBy).value_or("");
  if (has_tar_magic(start) || has_lmdb_magic(start) || compression_of(start) != nullptr ||
      !explain_other_file(path, start).empty()) {
    return true;
  }
  const std::string text = squeezed_lower_case(to_utf8(start));
  if (resembles_json(text)) {
    return false;
  }
  const std::string extension = squeezed_lower_case(path.extension());
  const bool is_text = text.find('\0') == std::string::npos;
  if (is_text && mentions_any(text, {".jpg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif"})) {
    return true;
  }
  // The content does not tell: the file may be empty, damaged, or list names without extensions.
  return !text.starts_with('{') && !text.starts_with("//") &&
         mentions_any(extension + ' ', {".tar ", ".mdb ", ".txt ", ".csv ", ".tsv ", ".lst "});
}

}  // namespace funnel
