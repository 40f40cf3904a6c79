#pragma once

#include <string>
#include <string_view>

namespace funnel::disk {

// A pattern for names within a dataset, in bash's syntax with !(a|b). A * also matches slashes. A
// pattern without a slash is matched against the last part of a name. An ending in lower case
// matches in any case.
class Glob {
 public:
  Glob() = default;
  explicit Glob(std::string typed);

  [[nodiscard]] bool is_set() const { return !typed_.empty(); }
  [[nodiscard]] const std::string& text() const { return typed_; }
  // An unset one matches nothing.
  [[nodiscard]] bool matches(std::string_view name) const;
  bool operator==(const Glob&) const = default;

 private:
  std::string typed_;
  std::string pattern_;  // for fnmatch
};

}  // namespace funnel::disk
