#include "base/text.hpp"

#include <algorithm>
#include <utility>

#include "views/document/document.hpp"

namespace funnel::reporting {

namespace {

// Names come from files, and a line break in one could pass for a line of the answer.
std::string unbroken(const std::string& text) { return replaced(text, "\n", " "); }

class TextPrinter {
 public:
  explicit TextPrinter(const Style& style) : style_(style) {}

  [[nodiscard]] const std::string& text() const { return text_; }

  void operator()(const Paragraph& paragraph) {
    if (!paragraph.text.empty()) {
      put(wrapped(paragraph.text, paragraph.indent, paragraph.hanging));
    }
  }

  void operator()(const Code& code) {
    if (code.text.empty()) {
      return;
    }
    const std::string title = code.title.empty() ? "" : code.title + ": ";
    for (const std::string& line : split(printable(title + code.text), '\n')) {
      put(std::string(code.indent, ' ') + line + '\n');
    }
  }

  void operator()(const Headline& headline) {
    if (!headline.text.empty()) {
      put(style_.bold(wrapped(unbroken(headline.text))));
    }
  }

  void operator()(const Notice& notice) {
    if (notice.text.empty()) {
      return;
    }
    const std::string title = unbroken(notice.title);
    if (notice.is_failure) {
      put(style_.alert(wrapped(title + ":\n" + notice.text, 0, 2)));
    } else {
      put(style_.caution(title.empty() ? wrapped(notice.text)
                                       : wrapped(title + ": " + notice.text, 0, 2)));
    }
  }

  void operator()(const List& list) {
    (*this)(Headline{list.items.empty() ? "" : list.title});
    for (const std::string& item : list.items) {
      put(wrapped(unbroken(item), 2, 2));
    }
  }

  void operator()(const KeyFigures& figures) {
    for (const KeyFigure& figure : figures) {
      (*this)(Paragraph{figure.sentence});
    }
  }

  void operator()(const Table& table) {
    if (table.rows.empty()) {
      return;
    }
    std::vector<Cells> rows = table.rows;
    rows.insert(rows.begin(), table.head);
    for (Cells& row : rows) {
      row.resize(table.terminal_columns.value_or(row.size()));
      std::ranges::transform(row, row.begin(), unbroken);
    }
    std::string lines = labelled_table(std::move(rows), table.alignment, style_);
    lines.pop_back();
    for (const std::string& line : split(lines, '\n')) {
      put((line.ends_with(kRowMark) ? style_.alert(line) : line) + '\n');
    }
  }

  void operator()(const Figure& figure) { set_off(figure.brief); }

  void operator()(const Gallery& /*gallery*/) {}

  void operator()(const Section& section) {
    if (!section.page_only) {
      set_off(section.blocks);
    }
  }

 private:
  void put(const std::string& lines) {
    text_ += (std::exchange(wants_gap_, false) && !text_.empty() ? "\n" : "") + lines;
  }

  // Blocks that print nothing leave no gap.
  void set_off(const Blocks& blocks) {
    const std::size_t before = text_.size();
    const bool wanted = std::exchange(wants_gap_, true);
    for (const Block& block : blocks) {
      std::visit(*this, block);
    }
    wants_gap_ = wanted || text_.size() > before;
  }

  Style style_;
  std::string text_;
  bool wants_gap_ = false;
};

}  // namespace

std::string text_of(const Section& document, const Style& style) {
  TextPrinter printer(style);
  printer(document);
  return printer.text();
}

}  // namespace funnel::reporting
