// JSON as people write it, with the place of every value for messages.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "base/json.hpp"

namespace funnel {

class Document {
 public:
  // Accepts a byte-order mark, UTF-16, CRLF, comments and trailing commas. Rejects a repeated key.
  Document(const std::string& content, std::string name);

  [[nodiscard]] const Json& root() const { return root_; }
  // "sweep.json:12:7" for a path such as "pipeline[1].cache". A member's place is its key's.
  [[nodiscard]] std::string place(const std::string& path) const;

 private:
  class Locator;
  struct Place {
    std::size_t offset = 0;
    std::size_t line = 1;
    std::size_t column = 1;
  };

  // Counts on from an earlier place, so that a long file is gone through once.
  [[nodiscard]] Place advanced(Place from, std::size_t offset) const;
  [[nodiscard]] std::string text_of(const Place& place) const;
  [[nodiscard]] std::string place_at(std::size_t offset) const;
  void blank_comments();
  void blank_trailing_commas();

  std::string name_;
  std::string original_;
  // The same length, with what JSON does not allow blanked out.
  std::string text_;
  std::map<std::string, Place> places_;
  Json root_;
};

std::string member_path(const std::string& parent, const std::string& key);
std::string element_path(const std::string& parent, std::size_t index);

}  // namespace funnel
