#include "dataset/list_rows.hpp"

#include <algorithm>

#include "dataset/file_names.hpp"

namespace funnel::disk {

std::optional<ListRows::Row> ListRows::next() {
  while (has_ahead(0)) {
    ListLine line = std::move(ahead_.front());
    ahead_.pop_front();
    if (is_ignored(line)) {
      continue;
    }
    Row row{line.number, layout_.row(line.text)};
    if (row.cells.quote_is_open) {
      row.quote = close_quote(std::move(line.text), row.cells);
    }
    return row;
  }
  return std::nullopt;
}

bool ListRows::has_ahead(std::size_t index) {
  if (index == ahead_.size()) {
    if (std::optional<ListLine> line = next_line_()) {
      ahead_.push_back(std::move(*line));
    }
  }
  return index < ahead_.size();
}

bool ListRows::is_ignored(const ListLine& line) const {
  return line.number < layout_.first_line ||
         line.text.find_first_not_of(",;|\"\t ") == std::string::npos ||
         (line.text.starts_with('#') && !layout_.find(layout_.row(line.text).path).status);
}

// Unless the quote closes, the row stays as its first line has it.
ListRows::Quote ListRows::close_quote(std::string text, ListRow& row) {
  constexpr std::size_t kMostLines = 100;
  const bool has_its_path = has_image_extension(row.path) || layout_.find(row.path).status;
  for (std::size_t index = 0; index < kMostLines && has_ahead(index); ++index) {
    const std::string& line = ahead_[index].text;
    const ListRow alone = layout_.row(line);
    ListRow joined = layout_.row(text.append(" ").append(line));
    // A cell may mention a file on a line of its own, and the line that closes it may hold
    // this row's own path.
    const bool starts_row = alone.columns >= std::min<std::size_t>(row.columns, 2) &&
                            (has_its_path || line.find('"') == std::string::npos) &&
                            layout_.find(alone.path).status;
    if (starts_row || (joined.quote_ends_early && !row.quote_ends_early)) {
      return Quote::stray;
    }
    if (!joined.quote_is_open) {
      ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<std::ptrdiff_t>(index + 1));
      row = std::move(joined);
      return Quote::closed;
    }
  }
  return Quote::unclosed;
}

}  // namespace funnel::disk
