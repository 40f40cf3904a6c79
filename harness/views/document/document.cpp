#include "views/document/document.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace funnel::reporting {

void Table::drop_empty_columns() {
  for (std::size_t column = head.size(); column-- > 0;) {
    if (std::ranges::any_of(rows, [column](const Cells& row) { return !row[column].empty(); })) {
      continue;
    }
    const auto offset = static_cast<std::ptrdiff_t>(column);
    head.erase(head.begin() + offset);
    alignment.erase(column, 1);
    for (Cells& row : rows) {
      row.erase(row.begin() + offset);
    }
  }
}

Paragraph sentences(std::vector<std::string> all, std::size_t indent) {
  std::erase(all, "");
  return {join(all, "\n"), indent};
}

void Section::add(Block block) { blocks.push_back(std::move(block)); }

Section group(Blocks blocks) { return {.blocks = std::move(blocks)}; }

Section page_only(std::string heading, Blocks blocks) {
  return {.heading = std::move(heading), .blocks = std::move(blocks), .page_only = true};
}

Section details(std::string heading, Blocks blocks) {
  Section section = page_only(std::move(heading), std::move(blocks));
  section.folded = true;
  return section;
}

}  // namespace funnel::reporting
