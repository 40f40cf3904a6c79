// A report before it has a format. Its strings are plain text, which the writers escape.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/terminal.hpp"
#include "views/document/canvas.hpp"

namespace funnel::reporting {

// The writers leave out a block whose text is empty, or whose table has no rows.
struct Paragraph {
  std::string text;
};

// Lines to copy.
struct Code {
  std::string title;
  std::string text;
};

// The answer, in a sentence or two.
struct Headline {
  std::string text;
};

// What changes how the numbers should be read.
struct Notice {
  std::string title;
  std::string text;
};

struct KeyFigure {
  std::string name;
  std::string value;
  std::string remark;
};
using KeyFigures = std::vector<KeyFigure>;

struct Table {
  Cells head;
  // An 'l' or 'r' for each column.
  std::string alignment;
  std::vector<Cells> rows;

  void drop_empty_columns();
};

struct Figure {
  std::string title;
  // What holds for the picture and its numbers alike.
  std::string caption;
  // How to read the picture.
  std::string key;
  // Called for each width, so that a phone gets a layout of its own and not smaller letters.
  // It gives the height that it used.
  std::function<double(Canvas&)> draw;
  // The same in numbers. Markdown has only these.
  Table numbers;
};

// Figures side by side, as far as there is room. Each is drawn narrow.
struct Gallery {
  std::string title;
  std::string key;
  std::vector<Figure> figures;
};

using Block = std::variant<Paragraph, Code, Headline, Notice, KeyFigures, Table, Figure, Gallery>;

struct Section {
  std::string heading;
  // Closed until the reader opens it, in a format that allows that.
  bool folded = false;
  std::vector<Block> blocks;
  std::vector<Section> sections;
};

// The outermost section's heading is the title.
std::string html_of(const Section& document);
std::string markdown_of(const Section& document);
// A file by itself, with the title and the caption in the picture.
std::string svg_of(const Figure& figure);

}  // namespace funnel::reporting
