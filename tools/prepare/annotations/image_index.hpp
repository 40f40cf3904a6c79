// Finds the image that an annotation names. Such a name may lack folders or the extension, or be a
// path on another machine.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace funnel::prepare {

class ImageIndex {
 public:
  // The name must outlive this.
  void add(std::string_view name, bool is_mask);

  // Those that fit best, by the name and then by where the annotation's file lies.
  [[nodiscard]] std::vector<std::string_view> find(const std::string& name,
                                                   std::string_view file) const;

 private:
  struct Image {
    std::string_view name;
    bool is_mask;
  };

  // "a/b.jpg" is under "a/b" and "b".
  std::unordered_map<std::string_view, std::vector<Image>> by_ending_;
};

std::string_view without_extension(std::string_view name);

}  // namespace funnel::prepare
