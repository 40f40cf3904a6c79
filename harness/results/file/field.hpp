// A place in a stored document. A value of the wrong type is rejected with the place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/value.hpp"

namespace funnel {

// It must not outlive the document, or the Field that it came from.
class Field {
 public:
  Field(const Json& root, std::string_view file) : json_(&root), key_(file) {}

  // A missing member is the same as null, and so are its own members.
  Field operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Field> elements() const;
  [[nodiscard]] std::vector<Field> members() const;
  [[nodiscard]] std::string key() const { return std::string(key_); }
  [[nodiscard]] bool is_set() const;
  [[nodiscard]] const Field& required() const;

  // Null gives zero, false or nothing. No number may be negative.
  [[nodiscard]] double number() const { return maybe_number().value_or(0); }
  [[nodiscard]] std::optional<double> maybe_number() const;
  [[nodiscard]] double positive() const;
  template <typename Whole>
  [[nodiscard]] Whole whole() const {
    return static_cast<Whole>(whole_below(sizeof(Whole) < 8 ? 2e9 : 9e18));
  }
  template <typename Whole>
  [[nodiscard]] std::optional<Whole> maybe_whole() const {
    return is_set() ? std::optional(whole<Whole>()) : std::nullopt;
  }
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  // What is not a plain value is kept as its JSON.
  [[nodiscard]] Value value() const;
  [[nodiscard]] Params params() const;
  // An object's JSON.
  [[nodiscard]] std::string dumped() const;

  [[noreturn]] void reject(const std::string& cause) const;

 private:
  Field(const Json* json, const Field* parent, std::string_view key, std::size_t index = 0)
      : json_(json), parent_(parent), key_(key), index_(index) {}
  [[nodiscard]] double whole_below(double limit) const;
  [[nodiscard]] std::string place() const;

  const Json* json_;
  const Field* parent_ = nullptr;
  // Without data for an element.
  std::string_view key_;
  std::size_t index_ = 0;
};

}  // namespace funnel
