// PASCAL VOC's XML, with the parts, points, polygons and turned boxes that labelling tools add.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "funnel/cpp/context.hpp"
#include "prepare/annotations/coordinates.hpp"
#include "prepare/annotations/scale.hpp"
#include "prepare/annotations/xml.hpp"

namespace funnel::prepare {

namespace {

// 'x' or 'y', for such as xmin, x3, cx and w. Zero for any other name.
char axis_of(std::string_view name) {
  const std::string word =
      lower_case(std::string(name.substr(0, name.find_first_of("0123456789"))));
  const auto is_in = [&](std::string_view words) {
    return mentions_any(words, {' ' + word + ' '});
  };
  return is_in(" x xmin xmax cx w ") ? 'x' : is_in(" y ymin ymax cy h ") ? 'y' : '\0';
}

int stated_side(const xml::Node* side) {
  return static_cast<int>(std::clamp(number_in(xml::value_of(side)).value_or(0), 0.0, 1e9));
}

class VocScaler {
 public:
  explicit VocScaler(Scale scale) : scale_(std::move(scale)) {}

  void scale_size(const xml::Node* width, const xml::Node* height) {
    if (width != nullptr && height != nullptr) {
      replace(*width, std::to_string(scaled_side(stated_side(width), scale_.x, scale_.size.width)));
      replace(*height,
              std::to_string(scaled_side(stated_side(height), scale_.y, scale_.size.height)));
    }
  }

  void scale_shapes(const xml::Node& parent) {
    const bool is_in_pixels = has_pixels(parent);
    for (const xml::Node* node = parent.first_node(); node != nullptr;
         node = node->next_sibling()) {
      const char axis = axis_of(xml::name_of(*node));
      if (axis != 0 && node->first_node() == nullptr) {
        if (is_in_pixels) {
          scale_coordinate(*node, axis);
        }
      } else if (xml_part_has_pixels(*node)) {
        throw Skip("VOC has no coordinates such as those in its " + in_quotes(xml::name_of(*node)));
      } else {
        scale_shapes(*node);
      }
    }
  }

  [[nodiscard]] std::string applied_to(const std::string& text) const {
    std::string made;
    const char* next = text.data();
    for (const auto& [start, change] : changes_) {
      made.append(next, start).append(change.second);
      next = start + change.first;
    }
    return made.append(next, text.data() + text.size());
  }

 private:
  // Shares of a side have decimals, and are at most 1.
  static bool has_pixels(const xml::Node& shape) {
    for (const xml::Node* node = shape.first_node(); node != nullptr; node = node->next_sibling()) {
      if (axis_of(xml::name_of(*node)) != 0 && number_in(xml::value_of(node)).value_or(0) > 1) {
        return true;
      }
    }
    return false;
  }

  void scale_coordinate(const xml::Node& node, char axis) {
    const std::optional<double> value = number_in(xml::value_of(&node));
    if (!value) {
      throw Skip(fmt::format("its {} is {}, which is no number", xml::name_of(node),
                             in_quotes(xml::value_of(&node).substr(0, 40))));
    }
    const double factor = axis == 'x' ? scale_.x : scale_.y;
    replace(node, mentions_any(xml::value_of(&node), {"."})
                      ? fmt::format("{:.3f}", *value * factor)
                      : std::to_string(whole_pixel(node, *value, axis)));
  }

  // Loaders read these with int(), take 1 off them, and refuse a box without an area.
  [[nodiscard]] long whole_pixel(const xml::Node& node, double value, char axis) const {
    const double factor = axis == 'x' ? scale_.x : scale_.y;
    const auto rounded = [factor](double old) {
      return old >= 1 ? std::max(1L, std::lround(old * factor)) : std::lround(old * factor);
    };
    const xml::Node* first = node.parent()->first_node((axis + std::string("min")).c_str());
    const xml::Node* last = node.parent()->first_node((axis + std::string("max")).c_str());
    const double low = number_in(xml::value_of(first)).value_or(0);
    const double high = number_in(xml::value_of(last)).value_or(0);
    if ((&node != first && &node != last) || low >= high || rounded(low) < rounded(high)) {
      return rounded(value);
    }
    const long side = axis == 'x' ? scale_.size.width : scale_.size.height;
    const bool grows_down = rounded(low) > 1 && (rounded(high) >= side ||
                                                 low * factor < static_cast<double>(rounded(low)));
    return rounded(value) + (&node == last ? 1 : 0) - (grows_down ? 1 : 0);
  }

  void replace(const xml::Node& node, std::string value) {
    if (scale_.changes() && node.value_size() > 0) {
      changes_[node.value()] = {node.value_size(), std::move(value)};
    }
  }

  Scale scale_;
  // By where it starts in the text: a value's length, and what takes its place.
  std::map<const char*, std::pair<std::size_t, std::string>> changes_;
};

}  // namespace

std::optional<std::string> scaled_voc(std::string text, const FindScale& find) try {
  xml::Document document;
  xml::parse(document, text);
  const xml::Node* root = document.first_node("annotation");
  const xml::Node* size = root == nullptr ? nullptr : root->first_node("size");
  // LabelMe's XML has the same root.
  if (root == nullptr || (size == nullptr && !mentions_any(text, {"<bndbox"}))) {
    return std::nullopt;
  }
  const xml::Node* width = size == nullptr ? nullptr : size->first_node("width");
  const xml::Node* height = size == nullptr ? nullptr : size->first_node("height");
  VocScaler scaler(find(std::string(trim(xml::value_of(root->first_node("filename")))),
                        {stated_side(width), stated_side(height)})
                       .value_or(Scale{}));
  scaler.scale_size(width, height);
  scaler.scale_shapes(*root);
  return scaler.applied_to(text);
} catch (const xml::rapidxml::parse_error& error) {
  if (!mentions_any(text, {"<bndbox"})) {
    return std::nullopt;
  }
  throw Skip(std::string("as VOC's XML it is damaged: ") + error.what());
}

}  // namespace funnel::prepare
