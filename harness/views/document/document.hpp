// An answer before it has a format. Its strings are plain text, which the printers escape.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/terminal.hpp"
#include "views/document/canvas.hpp"

namespace funnel::reporting {

// The printers leave out a block whose text is empty, or whose table has no rows.
struct Block;
using Blocks = std::vector<Block>;

// Only a terminal keeps its line breaks and its indents.
struct Paragraph {
  std::string text;
  std::size_t indent = 0;
  std::size_t hanging = 0;
};

// Of the sentences that are not empty, each on a line of its own.
Paragraph sentences(std::vector<std::string> all, std::size_t indent = 0);

// Lines to copy, which are never broken.
struct Code {
  std::string title;
  std::string text;
  std::size_t indent = 2;
};

// The answer, in a sentence or two.
struct Headline {
  std::string text;
};

// What changes how the numbers should be read. It needs no title.
struct Notice {
  std::string title;
  std::string text;
  bool is_failure = false;
};

// Without items, its title is left out too.
struct List {
  std::string title;
  std::vector<std::string> items;
};

struct KeyFigure {
  std::string name;
  std::string value;
  std::string remark;
  // The same for a terminal, which leaves out a figure that has none.
  std::string sentence;
};
using KeyFigures = std::vector<KeyFigure>;

// As a row's last cell, it singles out the row.
inline constexpr const char* kRowMark = "◀";

struct Table {
  Cells head;
  // An 'l' or 'r' for each column.
  std::string alignment;
  std::vector<Cells> rows;
  // How many of the columns a terminal has room for, if not all.
  std::optional<std::size_t> terminal_columns;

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
  // What a terminal shows in its place, and a page too if there is nothing to draw.
  Blocks brief;
};

// Figures side by side, as far as there is room. Each is drawn narrow.
struct Gallery {
  std::string title;
  std::string key;
  std::vector<Figure> figures;
};

// A terminal sets it off with blank lines, and leaves out its heading.
struct Section {
  std::string heading;
  Blocks blocks;
  // Closed until the reader opens it, in a format that allows that.
  bool folded = false;
  // For detail that a terminal has no room for.
  bool page_only = false;

  void add(Block block);
};

struct Block : std::variant<Paragraph, Code, Headline, Notice, List, KeyFigures, Table, Figure,
                            Gallery, Section> {
  using variant::variant;
};

// A section without a heading.
Section group(Blocks blocks);
Section page_only(std::string heading, Blocks blocks);
// Folded on a page, and absent from a terminal.
Section details(std::string heading, Blocks blocks);

// The outermost section's heading is a page's title.
std::string html_of(const Section& document);
std::string markdown_of(const Section& document);
std::string text_of(const Section& document, const Style& style);
// A file by itself, with the title and the caption in the picture.
std::string svg_of(const Figure& figure);

}  // namespace funnel::reporting
