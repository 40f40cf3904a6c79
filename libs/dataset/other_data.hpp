#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "dataset/kinds/other_formats.hpp"
#include "dataset/listing.hpp"

namespace funnel::disk {

// Counts a dataset's files that are in formats which disk_read does not read.
class OtherData {
 public:
  void consider(const std::string& folder, const std::string& name) {
    if (const OtherFormat* format = other_format_of(name)) {
      files_[format].add(folder + name);
    }
  }

  // Both are of the commonest format.
  [[nodiscard]] std::uint64_t count() const {
    return files_.empty() ? 0 : commonest()->second.count();
  }
  [[nodiscard]] std::string text() const {
    return other_format_text(*commonest()->first, commonest()->second.first());
  }

 private:
  using Files = std::map<const OtherFormat*, Cases>;

  [[nodiscard]] Files::const_iterator commonest() const {
    return std::ranges::max_element(files_, {},
                                    [](const auto& format) { return format.second.count(); });
  }

  Files files_;
};

}  // namespace funnel::disk
