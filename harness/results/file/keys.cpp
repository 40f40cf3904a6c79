#include "results/file/keys.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/json_writing.hpp"

namespace funnel {

namespace {

double unit_of(unsigned format) { return (format & kMicroseconds) != 0 ? 1e-6 : 1; }

}  // namespace

Json Keys::take() {
  return Json::object_t(std::make_move_iterator(members_.begin()),
                        std::make_move_iterator(members_.end()));
}

void Keys::add(const char* key, Json value) { members_.emplace_back(key, std::move(value)); }

void Keys::fill(std::initializer_list<const char*> keys, const Json& value) {
  for (const char* key : keys) {
    if (std::ranges::count(members_, key, &std::pair<std::string, Json>::first) == 0) {
      add(key, value);
    }
  }
}

void Keys::require(bool condition, const char* key, const std::string& cause) const {
  if (reading() && !condition) {
    (*read_)[key].reject(cause);
  }
}

Json Keys::written(double value, unsigned format) {
  if (value == 0 && (format & kNullIfEmpty) != 0) {
    return nullptr;
  }
  if ((format & kExact) == 0) {
    return rounded((format & kMicroseconds) != 0 ? value * 1e6 : value);
  }
  const bool is_whole = value == std::floor(value) && std::abs(value) < 1e15;
  return is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json Keys::written(const std::string& value, unsigned format) {
  return (format & kNullIfEmpty) != 0 ? null_if_unknown(value) : Json(value);
}

void Keys::read(const Field& field, bool& value, unsigned /*format*/) { value = field.flag(); }

void Keys::read(const Field& field, double& value, unsigned format) {
  value = ((format & kPositive) != 0 ? field.positive() : field.number()) * unit_of(format);
}

void Keys::read(const Field& field, std::string& value, unsigned /*format*/) {
  value = field.text();
}

void Keys::read(const Field& field, Params& values, unsigned /*format*/) {
  values = field.params();
}

void Keys::read(const Field& field, std::map<std::string, double>& values, unsigned format) {
  for (const auto& [key, value] : field.params()) {
    if (const auto* whole = std::get_if<std::int64_t>(&value)) {
      values[key] = static_cast<double>(*whole) * unit_of(format);
    } else if (const auto* real = std::get_if<double>(&value)) {
      values[key] = *real * unit_of(format);
    }
  }
}

void Keys::read(const Field& field, std::map<std::string, std::string>& values,
                unsigned /*format*/) {
  for (const auto& [key, value] : field.params()) {
    values[key] = to_text(value);
  }
}

void Keys::read(const Field& field, std::map<std::string, std::uint64_t>& values,
                unsigned /*format*/) {
  for (const Field& member : field.members()) {
    values[member.key()] = member.whole<std::uint64_t>();
  }
}

}  // namespace funnel
