// Gathers a list's lines into rows. A quoted cell may hold line breaks, but a stray quote must not
// swallow the rows after it.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "dataset/list_layout.hpp"

namespace funnel::disk {

struct ListLine {
  std::uint64_t number;
  std::string text;
};

class ListRows {
 public:
  enum class Quote : std::uint8_t {
    none,      // is left open by the first line
    closed,    // by a later line
    stray,     // another row starts before it closes
    unclosed,  // and no row follows
  };
  struct Row {
    std::uint64_t line;  // the first of its lines
    ListRow cells;
    Quote quote = Quote::none;
  };
  using NextLine = std::function<std::optional<ListLine>()>;

  ListRows(ListLayout layout, NextLine next_line)
      : layout_(std::move(layout)), next_line_(std::move(next_line)) {}

  // Passes over the title and header, blank rows and comments.
  std::optional<Row> next();

 private:
  bool has_ahead(std::size_t index);
  [[nodiscard]] bool is_ignored(const ListLine& line) const;
  Quote close_quote(std::string text, ListRow& row);

  ListLayout layout_;
  NextLine next_line_;
  std::deque<ListLine> ahead_;
};

}  // namespace funnel::disk
