#include "prepare/label_list.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "base/text.hpp"

namespace funnel::prepare {

bool needs_label_list(const Source& source, const Request& request) {
  return !request.packs() && source.format() != Source::Format::folder;
}

std::string label_list_text(const Source& source, const std::vector<Record>& records) {
  std::unordered_map<std::string_view, std::int64_t> labels;
  for (const Record& record : records) {
    labels.emplace(record.name, record.label);
  }
  std::string text = "path,label\n";
  for (const SourceFile& image : source.images()) {
    if (const auto written = labels.find(image.name); written != labels.end()) {
      // After "./", a spreadsheet takes no name for a formula.
      text += fmt::format("\"./{}\",{}\n", replaced(image.name, "\"", "\"\""),
                          source.format() == Source::Format::lmdb ? written->second : image.label);
    }
  }
  return text;
}

}  // namespace funnel::prepare
