// COCO's JSON, with its panoptic and keypoint forms, and LVIS's.
#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/interrupt.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "funnel/cpp/context.hpp"
#include "prepare/annotations/coordinates.hpp"
#include "prepare/annotations/run_lengths.hpp"
#include "prepare/annotations/scale.hpp"

namespace funnel::prepare {

namespace {

struct NotCoco {};

int side_in(const Json& value) {
  const double side = value.is_number()   ? value.get<double>()
                      : value.is_string() ? number_in(value.get<std::string>()).value_or(0)
                                          : 0;
  return static_cast<int>(std::clamp(side, 0.0, 1e9));
}

void multiply(Json& number, double factor) {
  const double value = number.get<double>();
  if (factor != 1 && value != 0) {
    number = std::round(value * factor * 1000) / 1000;
  }
}

// Points of `step` numbers, of which the first two are x and y. False if they are not in pixels.
bool scale_points(Json& numbers, std::size_t step, std::size_t count, const Scale& scale) {
  if (!numbers.is_array() || count % step != 0 || count > numbers.size()) {
    throw Skip("it has coordinates that are not as COCO's: " + dump(numbers).substr(0, 60));
  }
  bool is_in_pixels = false;
  for (std::size_t x = 0; x < count; x += step) {
    is_in_pixels =
        is_in_pixels || std::max(numbers[x].get<double>(), numbers[x + 1].get<double>()) > 1;
  }
  for (std::size_t x = 0; is_in_pixels && x < count; x += step) {
    multiply(numbers[x], scale.x);
    multiply(numbers[x + 1], scale.y);
  }
  return is_in_pixels;
}

// Gives the new area.
std::int64_t scale_mask(Json& mask, const Scale& scale) {
  Json& counts = mask.at("counts");
  const image::Size from{side_in(mask.at("size").at(1)), side_in(mask.at("size").at(0))};
  const image::Size to{scaled_side(from.width, scale.x, 0), scaled_side(from.height, scale.y, 0)};
  const RunLengths runs = resize_runs(
      counts.is_string() ? runs_from_text(counts.get<std::string>()) : counts.get<RunLengths>(),
      from, to);
  counts = counts.is_string() ? Json(runs_as_text(runs)) : Json(runs);
  mask["size"] = {to.height, to.width};
  std::int64_t area = 0;
  for (std::size_t run = 1; run < runs.size(); run += 2) {
    area += runs[run];
  }
  return area;
}

void require_no_coordinates(const std::string& key, const Json& value) {
  if ((value.is_structured() || names_coordinates(key)) &&
      json_has_pixels(dump(Json{{key, value}}))) {
    throw Skip("COCO has no coordinates such as those in its " + in_quotes(key));
  }
}

// Gives the new area of a mask.
std::optional<std::int64_t> scale_segmentation(Json& shapes, const Scale& scale) {
  if (shapes.is_object()) {
    return scale_mask(shapes, scale);
  }
  if (shapes.front().is_number()) {
    scale_points(shapes, 2, shapes.size(), scale);
    return std::nullopt;
  }
  for (Json& polygon : shapes) {
    scale_points(polygon, 2, polygon.size(), scale);
  }
  return std::nullopt;
}

void scale_annotation(Json& annotation, const Scale& scale) {
  bool is_normalised = false;
  std::optional<std::int64_t> mask_area;
  for (const auto& [key, value] : annotation.items()) {
    if (!value.is_structured() || value.empty()) {
      require_no_coordinates(key, value);
      continue;
    }
    if (key.ends_with("bbox") || key.ends_with("_box")) {
      // A fifth number is an angle or a score, and eight are corners.
      const bool is_in_pixels = scale_points(value, 2, value.size() == 5 ? 4 : value.size(), scale);
      is_normalised = is_normalised || (key == "bbox" && !is_in_pixels);
    } else if (key == "keypoints" || key.ends_with("_kpts")) {
      scale_points(value, 3, value.size(), scale);
    } else if (key == "segmentation") {
      mask_area = scale_segmentation(value, scale);
    } else if (key == "segments_info") {
      for (Json& segment : value) {
        scale_annotation(segment, scale);
      }
    } else {
      require_no_coordinates(key, value);
    }
  }
  const auto area = annotation.find("area");
  if (area == annotation.end() || !area->is_number() || !scale.changes()) {
    return;
  }
  if (mask_area) {
    *area = *mask_area;
  } else if (!is_normalised || area->get<double>() > 1) {
    multiply(*area, scale.x * scale.y);
  }
}

// The lists are held as text, an element at a time. As one tree, COCO's own would take gigabytes.
class CocoScaler {
 public:
  explicit CocoScaler(const FindScale& find) : find_(find) {}

  std::string run(const std::string& text) {
    Json root = parse(text);
    if (scales_.empty()) {
      throw NotCoco{};
    }
    if (annotations_came_first_) {
      knows_images_ = true;
      root = parse(text);
    }
    std::string made = "{";
    for (const auto& [key, value] : root.items()) {
      require_no_coordinates(key, value);
      made.append(made.size() > 1 ? "," : "").append(dump(key)).append(":");
      if (value.is_array()) {
        made.append("[").append(std::exchange(lists_[key], "")).append("]");
      } else {
        made += dump(value);
      }
    }
    return std::move(made += "}\n");
  }

 private:
  Json parse(const std::string& text) {
    using Event = Json::parse_event_t;
    constexpr std::size_t kMostKeys = 10'000;  // more are an index by image, which is slow to build
    std::string key;
    std::size_t keys = 0;
    bool in_list = false;
    return Json::parse(text, [&](int depth, Event event, Json& parsed) {
      if ((depth == 0 && event == Event::array_start) ||
          (depth <= 2 && event == Event::key && ++keys > kMostKeys)) {
        throw NotCoco{};
      }
      if (depth == 1) {
        key = event == Event::key ? parsed.get<std::string>() : key;
        in_list = event == Event::array_start;
      }
      const bool ends_element =
          depth == 2 && in_list && event != Event::object_start && event != Event::array_start;
      if (ends_element) {
        take(key, parsed);
      }
      return !ends_element;
    });
  }

  void take(const std::string& key, Json& element) {
    throw_if_interrupted();
    if (knows_images_ && key != "annotations") {
      return;
    }
    if (key != "images" && key != "annotations" && key != "categories") {
      require_no_coordinates(key, element);
    }
    if (key == "images" ? take_image(element) : key != "annotations" || take_annotation(element)) {
      std::string& list = lists_[key];
      list.append(list.empty() ? "" : ",").append(dump(element));
    }
  }

  static std::string id_text(const Json& id) {
    const std::string text = id.is_string() ? id.get<std::string>() : dump(id);
    return text.substr(0, text.size() - (id.is_number() && text.ends_with(".0") ? 2 : 0));
  }

  // These two give whether the element stays.
  bool take_image(Json& image) {
    if (!image.contains("id")) {
      throw NotCoco{};
    }
    const image::Size stated{side_in(image.value("width", Json())),
                             side_in(image.value("height", Json()))};
    const std::optional<Scale> scale =
        find_(image.value("file_name", image.value("coco_url", "")), stated);
    const auto [known, is_new] = scales_.emplace(id_text(image["id"]), scale);
    if (!is_new && scale && known->second && scale->x != known->second->x) {
      throw Skip("two images of different sizes have the id " + known->first);
    }
    for (const auto& [key, value] : image.items()) {
      require_no_coordinates(key, value);
    }
    if (scale && scale->changes() && image.contains("width") && image.contains("height")) {
      image["width"] = scaled_side(stated.width, scale->x, scale->size.width);
      image["height"] = scaled_side(stated.height, scale->y, scale->size.height);
    }
    if (scale && !scale->name.empty()) {
      image["file_name"] = scale->name;
    }
    return scale.has_value();
  }

  bool take_annotation(Json& annotation) {
    if (scales_.empty()) {
      annotations_came_first_ = true;
      return false;
    }
    if (!annotation.contains("image_id")) {
      require_no_coordinates("annotations", annotation);
      return true;
    }
    const auto image = scales_.find(id_text(annotation["image_id"]));
    if (image != scales_.end() && image->second) {
      scale_annotation(annotation, *image->second);
    }
    return image == scales_.end() || image->second;
  }

  const FindScale& find_;
  std::unordered_map<std::string, std::optional<Scale>> scales_;  // by id
  std::map<std::string, std::string> lists_;
  bool annotations_came_first_ = false;
  bool knows_images_ = false;
};

}  // namespace

std::optional<std::string> scaled_coco(const std::string& text, const FindScale& find) {
  if (!mentions_any(text, {"\"images\""})) {
    return std::nullopt;
  }
  try {
    return CocoScaler(find).run(text);
  } catch (const NotCoco&) {
    return std::nullopt;
  } catch (const Json::exception& error) {
    // Python reads much that is not JSON, so this may be in use all the same.
    if (!mentions_any(text, {"\"image_id\""}) ||
        !mentions_any(text, {"\"bbox\"", "\"segmentation\"", "\"keypoints\""})) {
      return std::nullopt;
    }
    const std::string_view cause = error.what();
    throw Skip("as COCO's JSON it is damaged:" +
               std::string(cause.substr(cause.find(']') + 1, 200)));
  }
}

}  // namespace funnel::prepare
