#include "prepare/annotations/coordinates.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>

#include "base/json.hpp"
#include "base/text.hpp"
#include "dataset/list_cells.hpp"

namespace funnel::prepare {

namespace {

// Past any share of a side, and past the 2 that marks a keypoint as visible.
constexpr double kLeastPixels = 2.5;

class Tally {
 public:
  void add(double number) {
    (std::abs(number) > kLeastPixels ? large_ : small_) += number != 0 ? 1 : 0;
  }
  void add(std::string_view text) {
    for (const std::string_view word : words_in(text)) {
      add(number_in(word).value_or(0));
    }
  }
  [[nodiscard]] bool shows_pixels() const { return large_ > 0 && large_ >= small_; }

 private:
  std::uint64_t large_ = 0;
  std::uint64_t small_ = 0;
};

// In lower case, and without digits and signs: "X_min" and "bbox-2d" give "xmin" and "bboxd".
std::string letters_of(std::string_view key) {
  std::string letters = lower_case(std::string(key));
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters;
}

bool is_one_of(const std::string& word, std::string_view words) {
  return mentions_any(words, {' ' + word + ' '});
}

// Names that also stand for a score or a count, unless they hold several numbers.
bool names_shape(std::string_view key) {
  const std::string word = letters_of(key);
  return word.ends_with("box") || word.ends_with("boxes") ||
         is_one_of(word,
                   " boxd points polygon polygons poly polyd polyline vertices keypoints kpts "
                   "landmarks joints segmentation contour contours rect rectangle rle exterior "
                   "shapeattributes allpointsx allpointsy ");
}

// The name of a point's x, as in "x", "x1", "nose_x" or "x_center".
bool names_axis(std::string_view key, char axis) {
  const std::string name = lower_case(std::string(trim(key)));
  const auto is_axis = [&](std::size_t place, std::size_t beside) {
    return name[place] == axis &&
           (name.size() == 1 || std::isalpha(static_cast<unsigned char>(name[beside])) == 0);
  };
  return !name.empty() && (is_axis(0, 1) || is_axis(name.size() - 1, name.size() - 2) ||
                           letters_of(name) == std::string{'c', axis});
}

// Follows the keys down to each number.
class JsonWalk : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override { return add(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(static_cast<double>(value)); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override {
    if (levels_.back().counts || levels_.back().is_shape) {
      tally_.add(value);
    }
    return true;
  }
  bool key(string_t& name) override {
    Level& level = levels_.back();
    // An x counts only beside a width, as in CreateML's boxes; alone it may be a place on a map.
    level.has_x = level.has_x || name == "x" || name == "left";
    level.has_width = level.has_width || name == "width" || name == "w";
    level.key_is_side = is_one_of(name, " x y left top width height w h ");
    level.is_shape = names_shape(name);
    level.counts = level.is_in_shape || (names_coordinates(name) && !level.is_shape);
    return true;
  }
  bool start_object(std::size_t /*count*/) override { return enter(); }
  bool start_array(std::size_t /*count*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    levels_.resize(1);
    return false;
  }

  [[nodiscard]] bool shows_pixels() const { return tally_.shows_pixels(); }

 private:
  struct Level {
    bool is_in_shape = false;
    // These three are of the last key.
    bool counts = false;
    bool is_shape = false;
    bool key_is_side = false;
    bool has_x = false;
    bool has_width = false;
    std::vector<double> sides;
  };

  bool add(double number) {
    if (levels_.back().counts) {
      tally_.add(number);
    } else if (levels_.back().key_is_side) {
      levels_.back().sides.push_back(number);
    }
    return true;
  }
  bool enter() {
    const bool is_in_shape = levels_.back().counts || levels_.back().is_shape;
    levels_.push_back({.is_in_shape = is_in_shape, .counts = is_in_shape});
    return true;
  }
  bool leave() {
    if (const Level& level = levels_.back(); level.has_x && level.has_width) {
      std::ranges::for_each(level.sides, [this](double side) { tally_.add(side); });
    }
    levels_.pop_back();
    return true;
  }

  std::vector<Level> levels_{1};
  Tally tally_;
};

void tally_xml_part(const xml::Node& node, Tally& tally) {
  const std::string_view name = xml::name_of(node);
  const bool is_shape = names_shape(name);
  if (is_shape ? words_in(xml::value_of(&node)).size() > 1
               : names_coordinates(name) || name == "x") {
    tally.add(xml::value_of(&node));
  }
  for (const auto* attribute = node.first_attribute(); attribute != nullptr;
       attribute = attribute->next_attribute()) {
    const std::string_view key = xml::name_of(*attribute);
    if (names_coordinates(key) || names_axis(key, 'x') || key == "left") {
      tally.add(xml::value_of(attribute));
    }
  }
}

void tally_xml(const xml::Node& parent, Tally& tally) {
  for (const xml::Node* node = parent.first_node(); node != nullptr; node = node->next_sibling()) {
    tally_xml_part(*node, tally);
    tally_xml(*node, tally);
  }
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines = split(replaced(std::string(text), "\r", "\n"), '\n');
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  return lines;
}

std::vector<std::string> cells_of(const std::string& line, char delimiter) {
  std::vector<std::string> cells = disk::split_cells(line, delimiter).values;
  std::erase_if(cells, [&](const std::string& cell) { return delimiter == ' ' && cell.empty(); });
  return cells;
}

std::vector<std::size_t> columns_of_coordinates(const std::vector<std::string>& heading) {
  const auto has = [&](auto&& test) { return std::ranges::any_of(heading, test); };
  const bool has_points = has([](const auto& key) { return names_axis(key, 'x'); }) &&
                          has([](const auto& key) { return names_axis(key, 'y'); });
  const bool has_corner = has([](const auto& key) { return letters_of(key) == "left"; }) &&
                          has([](const auto& key) { return letters_of(key) == "top"; });
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < heading.size(); ++column) {
    const std::string& key = heading[column];
    if (names_coordinates(key) || (has_points && (names_axis(key, 'x') || names_axis(key, 'y'))) ||
        (has_corner && is_one_of(letters_of(key), " left top "))) {
      columns.push_back(column);
    }
  }
  return columns;
}

bool has_pixels_under(std::span<const std::string> lines, char delimiter) {
  const std::vector<std::string> heading = cells_of(lines.front(), delimiter);
  const std::vector<std::size_t> columns = columns_of_coordinates(heading);
  // A line of prose or a caption is no heading.
  if (columns.empty() || heading.size() < 2) {
    return false;
  }
  Tally tally;
  for (const std::string& line : lines.subspan(1)) {
    const std::vector<std::string> cells = cells_of(line, delimiter);
    for (const std::size_t column : columns) {
      if (column >= cells.size() || (delimiter == ' ' && cells.size() != heading.size())) {
        continue;
      }
      // A spreadsheet that splits at semicolons has decimal commas.
      const std::string& cell = cells[column];
      if (!names_shape(heading[column])) {
        tally.add(std::ranges::count(cell, ',') == 1 ? replaced(cell, ",", ".") : cell);
      } else if (words_in(cell).size() > 1) {
        tally.add(cell);
      }
    }
  }
  return tally.shows_pixels();
}

}  // namespace

std::optional<double> number_in(std::string_view text) {
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(number)
             ? std::optional(number)
             : std::nullopt;
}

std::vector<std::string_view> words_in(std::string_view text) {
  constexpr std::string_view kBetween = " \t\r\n,;:|\"'()[]{}<>=";
  std::vector<std::string_view> words;
  for (std::size_t end = 0, start = 0;
       (start = text.find_first_not_of(kBetween, end)) != std::string_view::npos;) {
    end = text.find_first_of(kBetween, start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

bool names_coordinates(std::string_view key) {
  const std::string word = letters_of(key);
  return names_shape(key) || is_one_of(lower_case(std::string(key)), " x1 y1 x2 y2 ") ||
         is_one_of(word,
                   " xmin xmax ymin ymax minx maxx miny maxy xtl ytl xbr ybr xcenter ycenter "
                   "centerx centery bboxx bboxy hpos vpos encodedpixels rlemask maskrle "
                   "regionshapeattributes ");
}

bool json_has_pixels(std::string_view text) {
  // Label Studio's shapes are in percent, but its brushes are not.
  if (mentions_any(text, {"\"original_width\""}) && mentions_any(text, {"\"image_rotation\""})) {
    return mentions_any(text, {"\"rle\""});
  }
  // Python writes these.
  const std::string valid = replaced(replaced(std::string(text), "NaN", "0"), "Infinity", "0");
  JsonWalk walk;
  if (!Json::sax_parse(valid, &walk) && !walk.shows_pixels()) {
    for (const std::string& line : lines_of(valid)) {
      Json::sax_parse(line, &walk);
    }
  }
  return walk.shows_pixels();
}

bool xml_has_pixels(std::string text) try {
  xml::Document document;
  xml::parse(document, text);
  Tally tally;
  tally_xml(document, tally);
  return tally.shows_pixels();
} catch (const xml::rapidxml::parse_error&) {
  return mentions_any(text, {" xtl=", " points=", "<pt>"});
}

bool xml_part_has_pixels(const xml::Node& node) {
  Tally tally;
  tally_xml_part(node, tally);
  return tally.shows_pixels();
}

bool table_has_pixels(std::string_view text) {
  constexpr std::size_t kMostLinesAboveHeading = 4;
  const std::vector<std::string> lines = lines_of(text);
  for (std::size_t first = 0; first < std::min(lines.size(), kMostLinesAboveHeading + 1); ++first) {
    for (const char delimiter : {',', ';', '\t', '|', ' '}) {
      if (has_pixels_under(std::span(lines).subspan(first), delimiter)) {
        return true;
      }
    }
  }
  return false;
}

bool rows_have_boxes(std::string_view text) {
  const std::vector<std::string> lines = lines_of(text);
  const auto has_numbers = [](const std::string& line) {
    return std::ranges::any_of(words_in(line),
                               [](auto word) { return number_in(word).has_value(); });
  };
  if (lines.empty() || (words_in(lines.front()).size() > 4 && !has_numbers(lines.front()))) {
    return false;
  }
  const auto has_box = [](const std::string& line) {
    // A corner at the image's edge is zero.
    std::vector<double> run;
    for (const std::string_view word : words_in(line)) {
      run.push_back(number_in(word).value_or(-1));
      const std::span<const double> last =
          std::span(run).last(std::min<std::size_t>(4, run.size()));
      if (last.size() == 4 && last[2] > kLeastPixels && last[3] > kLeastPixels && last[0] >= 0 &&
          last[1] >= 0) {
        return true;
      }
    }
    return false;
  };
  // WIDER FACE gives a name and a count their own rows.
  return 3 * std::ranges::count_if(lines, has_box) >= std::ssize(lines);
}

}  // namespace funnel::prepare
