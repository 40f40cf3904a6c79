#include "results/file/field.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/error.hpp"
#include "base/json.hpp"

namespace funnel {

bool Field::is_set() const { return json_ != nullptr && !json_->is_null(); }

const Field& Field::required() const {
  if (!is_set()) {
    reject("is missing");
  }
  return *this;
}

Field Field::operator[](std::string_view key) const {
  if (!is_set()) {
    return {nullptr, this, key};
  }
  if (!json_->is_object()) {
    reject("should be an object");
  }
  for (const auto& [name, member] : json_->get_ref<const Json::object_t&>()) {
    if (name == key) {
      return {&member, this, name};
    }
  }
  return {nullptr, this, key};
}

std::vector<Field> Field::elements() const {
  std::vector<Field> found;
  if (is_set() && !json_->is_array()) {
    reject("should be a list");
  }
  for (std::size_t index = 0; is_set() && index < json_->size(); ++index) {
    found.push_back({&(*json_)[index], this, {}, index});
  }
  return found;
}

std::vector<Field> Field::members() const {
  std::vector<Field> found;
  if (!is_set()) {
    return found;
  }
  if (!json_->is_object()) {
    reject("should be an object");
  }
  for (const auto& [name, member] : json_->get_ref<const Json::object_t&>()) {
    found.push_back({&member, this, name});
  }
  return found;
}

std::optional<double> Field::maybe_number() const {
  if (!is_set()) {
    return std::nullopt;
  }
  if (!json_->is_number() || json_->get<double>() < 0) {
    reject("should be a number that is not negative");
  }
  return json_->get<double>();
}

double Field::positive() const {
  // Within these, ratios and their logarithms stay finite.
  if (!required().json_->is_number() || json_->get<double>() < 1e-30 || number() > 1e30) {
    reject("should be a number above zero, and of a size that could be measured");
  }
  return number();
}

double Field::whole_below(double limit) const {
  if (number() >= limit || number() != std::floor(number())) {
    reject(fmt::format("should be a whole number below {:g}", limit));
  }
  return number();
}

bool Field::flag() const {
  if (is_set() && !json_->is_boolean()) {
    reject("should be true or false");
  }
  return is_set() && json_->get<bool>();
}

std::string Field::text() const {
  if (is_set() && !json_->is_string()) {
    reject("should be text");
  }
  return is_set() ? json_->get<std::string>() : "";
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> found;
  for (const Field& element : elements()) {
    found.push_back(element.text());
  }
  return found;
}

Value Field::value() const {
  if (!is_set()) {
    return "null";
  }
  // Tools such as jq turn 128.0 into 128, and others the reverse. It must stay the same point.
  if (const double real = json_->is_number_float() ? json_->get<double>() : 0.5;
      real == std::floor(real) && std::abs(real) < 1e15) {
    return static_cast<std::int64_t>(real);
  }
  return json_->is_primitive() ? json_->get<Value>() : Value(dump(*json_));
}

Params Field::params() const {
  Params found;
  for (const Field& member : members()) {
    found[member.key()] = member.value();
  }
  return found;
}

std::string Field::dumped() const {
  if (is_set() && !json_->is_object()) {
    reject("should be an object");
  }
  return is_set() ? dump(*json_) : "{}";
}

void Field::reject(const std::string& cause) const {
  funnel::reject(fmt::format("{} {}.", place(), cause));
}

std::string Field::place() const {
  if (parent_ == nullptr) {
    return key() + ":";
  }
  if (key_.data() == nullptr) {
    return fmt::format("{}[{}]", parent_->place(), index_);
  }
  return parent_->place() + (parent_->parent_ == nullptr ? " " : ".") + key();
}

}  // namespace funnel
