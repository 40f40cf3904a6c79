// The parser behind Boost's property_tree. Used directly it leaves the text alone, so that numbers
// can be replaced and every other byte kept.
#pragma once

#include <boost/property_tree/detail/rapidxml.hpp>
#include <string>
#include <string_view>

namespace funnel::prepare::xml {

namespace rapidxml = boost::property_tree::detail::rapidxml;
using Node = rapidxml::xml_node<>;
using Document = rapidxml::xml_document<>;

// Throws rapidxml::parse_error.
inline void parse(Document& document, std::string& text) {
  document.parse<rapidxml::parse_fastest>(text.data());
}

inline std::string_view name_of(const rapidxml::xml_base<>& part) {
  return {part.name(), part.name_size()};
}
inline std::string_view value_of(const rapidxml::xml_base<>* part) {
  return part == nullptr ? "" : std::string_view(part->value(), part->value_size());
}

}  // namespace funnel::prepare::xml
