#include "remote/aws_config.hpp"

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace funnel::remote {

namespace {

bool opens_section(std::string_view line, const std::string& kind, const std::string& name) {
  std::string_view title = trim(line.substr(1, line.find(']') - 1));
  if (title.starts_with(kind) && title.find_first_of(" \t") == kind.size()) {
    title = trim(title.substr(kind.size()));
  }
  return title == name || title == '"' + name + '"' || title == "'" + name + "'";
}

}  // namespace

std::optional<AwsSection> read_aws_section(const std::string& file, const std::string& kind,
                                           const std::string& name) {
  AwsSection section;
  bool is_found = false;
  bool is_inside = false;
  // The last setting that is not below another.
  std::string parent;
  std::size_t parent_indent = 0;
  for (const std::string& raw :
       split(to_utf8(read_file(absolute_from(".", file)).value_or("")), '\n')) {
    const std::string_view line = trim(raw);
    if (line.starts_with('[')) {
      is_inside = opens_section(line, kind, name);
      is_found = is_found || is_inside;
      parent.clear();
      continue;
    }
    const std::size_t mark = line.find_first_of("=:");
    if (!is_inside || mark == std::string_view::npos || line.find_first_of("#;") == 0) {
      continue;
    }
    std::string key = lower_case(std::string(trim(line.substr(0, mark))));
    const std::size_t indent = raw.find_first_not_of(" \t");
    if (!parent.empty() && indent > parent_indent && section[parent].empty()) {
      key.insert(0, parent + ".");
    } else {
      parent = key;
      parent_indent = indent;
    }
    section[key] = trim(line.substr(mark + 1));
  }
  return is_found ? std::optional(section) : std::nullopt;
}

}  // namespace funnel::remote
