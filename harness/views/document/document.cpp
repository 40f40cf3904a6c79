#include "views/document/document.hpp"

#include <algorithm>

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

}  // namespace funnel::reporting
