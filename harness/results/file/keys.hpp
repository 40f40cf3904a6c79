// Describes a JSON object once, for both writing and reading it:
//
//   void storage_keys(Keys& keys, Storage& storage) {
//     keys("kind", storage.kind);
//     keys("model", storage.model, kNullIfEmpty);
//   }
//
// A key that is missing or null leaves its value as it was, so older files read as they should.
#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "results/file/field.hpp"

namespace funnel {

// Flags for one key. Without them a real number is rounded, and may not be negative.
enum KeyFormat : unsigned {
  kNullIfEmpty = 1U << 0U,   // zero or "" is written as null
  kMicroseconds = 1U << 1U,  // the value is in seconds
  kExact = 1U << 2U,
  kPositive = 1U << 3U,
  kRequired = 1U << 4U,
};

class Keys {
 public:
  // For writing, and for reading.
  Keys() = default;
  explicit Keys(const Field& object) : read_(&object) {}

  [[nodiscard]] bool reading() const { return read_ != nullptr; }
  // False when writing.
  [[nodiscard]] bool has(const char* key) const { return reading() && (*read_)[key].is_set(); }
  // What was written.
  Json take();

  // A flag, number or text, or an optional, list or map of them.
  template <typename T>
  void operator()(const char* key, T& value, unsigned format = 0) {
    if (!reading()) {
      add(key, written(value, format));
    } else if (const Field field = (*read_)[key]; field.is_set() || (format & kRequired) != 0) {
      read(field.required(), value, format);
    }
  }

  // A struct, or an optional or list of structs, whose own keys `describe` gives.
  template <typename T, typename Describe>
  void nested(const char* key, T& value, const Describe& describe) {
    if (reading()) {
      read_nested((*read_)[key], value, describe);
    } else {
      add(key, written_nested(value, describe));
    }
  }

  // A key for the file's other readers. It follows from the rest, and is not read back.
  template <typename Compute>
  void derived(const char* key, const Compute& compute, unsigned format = 0) {
    if (!reading()) {
      add(key, written(compute(), format));
    }
  }

  // For a struct whose keys lie among its owner's: whether it is there. When reading, it is made if
  // the file has the key.
  template <typename T>
  bool present(std::optional<T>& value, const char* key) const {
    if (has(key)) {
      value.emplace();
    }
    return value.has_value();
  }

  // Gives the value to those of the keys that have not been written.
  void fill(std::initializer_list<const char*> keys, const Json& value);

  // When reading, rejects the file unless the condition holds.
  void require(bool condition, const char* key, const std::string& cause) const;

 private:
  void add(const char* key, Json value);

  static Json written(Json value, unsigned /*format*/) { return value; }
  static Json written(double value, unsigned format);
  static Json written(const std::string& value, unsigned format);
  template <std::integral T>
  static Json written(T value, unsigned format) {
    return value == T{} && (format & kNullIfEmpty) != 0 ? Json() : Json(value);
  }
  static Json written(const Value& value, unsigned /*format*/) { return value; }
  template <typename T>
  static Json written(const std::optional<T>& value, unsigned format) {
    return value ? written(*value, format) : Json();
  }
  template <typename T>
  static Json written(const std::vector<T>& values, unsigned format) {
    Json list = Json::array();
    for (const T& value : values) {
      list.push_back(written(value, format));
    }
    return list;
  }
  template <typename T, typename Less>
  static Json written(const std::map<std::string, T, Less>& values, unsigned format) {
    Keys keys;
    for (const auto& [key, value] : values) {
      keys.add(key.c_str(), written(value, format));
    }
    return keys.take();
  }

  static void read(const Field& field, bool& value, unsigned format);
  static void read(const Field& field, double& value, unsigned format);
  static void read(const Field& field, std::string& value, unsigned format);
  static void read(const Field& field, Params& values, unsigned format);
  // Plugins fill these two, so any number is allowed, and any value is taken as text.
  static void read(const Field& field, std::map<std::string, double>& values, unsigned format);
  static void read(const Field& field, std::map<std::string, std::string>& values, unsigned format);
  static void read(const Field& field, std::map<std::string, std::uint64_t>& values,
                   unsigned format);
  template <std::integral T>
  static void read(const Field& field, T& value, unsigned /*format*/) {
    value = field.whole<T>();
  }
  template <typename T>
  static void read(const Field& field, std::optional<T>& value, unsigned format) {
    read(field, value.emplace(), format);
  }
  template <typename T>
  static void read(const Field& field, std::vector<T>& values, unsigned format) {
    for (const Field& element : field.elements()) {
      read(element, values.emplace_back(), format);
    }
  }

  template <typename T, typename Describe>
  static Json written_nested(T& value, const Describe& describe) {
    if constexpr (std::is_invocable_v<Describe, Keys&, T&>) {
      Keys keys;
      describe(keys, value);
      return keys.take();
    } else if constexpr (requires { value.has_value(); }) {
      return value ? written_nested(*value, describe) : Json();
    } else {
      Json list = Json::array();
      for (auto& element : value) {
        list.push_back(written_nested(element, describe));
      }
      return list;
    }
  }

  template <typename T, typename Describe>
  static void read_nested(const Field& field, T& value, const Describe& describe) {
    if constexpr (std::is_invocable_v<Describe, Keys&, T&>) {
      Keys keys(field);
      describe(keys, value);
    } else if constexpr (requires { value.has_value(); }) {
      if (field.is_set()) {
        read_nested(field, value.emplace(), describe);
      }
    } else {
      for (const Field& element : field.elements()) {
        read_nested(element, value.emplace_back(), describe);
      }
    }
  }

  const Field* read_ = nullptr;
  // Not yet a Json, whose objects copy all their members whenever they grow.
  std::vector<std::pair<std::string, Json>> members_;
};

}  // namespace funnel
