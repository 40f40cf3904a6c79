#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace funnel::request {

void append_base64(std::string_view bytes, std::string& text);

// JSON whose strings have places for an item: {{text}} and {{base64}}. A string that is just
// {{text[]}} or {{base64[]}} becomes a list of a batch's items.
class JsonTemplate {
 public:
  // Throws BadInput.
  explicit JsonTemplate(const std::string& json);

  [[nodiscard]] bool takes_batch() const { return takes_batch_; }
  // False if it needs text, and this is not UTF-8.
  [[nodiscard]] bool can_hold(std::string_view item) const;
  void fill(std::span<const std::string_view> items, std::string& body) const;

 private:
  struct Place {
    std::string before;
    bool is_text = false;
  };

  std::vector<Place> places_;
  std::string end_;
  bool takes_batch_ = false;
};

}  // namespace funnel::request
