#include <fmt/core.h>

#include <algorithm>

#include "views/document/document.hpp"
#include "views/document/escapes.hpp"

namespace funnel::reporting {

namespace {

// Each block ends in a blank line.
std::string enclosed(const std::string& before, const std::string& text, const char* after = "") {
  const std::string escaped = markdown_escaped(text);
  return escaped.empty() ? "" : before + escaped + after + "\n\n";
}

std::string as_markdown(const Paragraph& paragraph) { return enclosed("", paragraph.text); }

std::string as_markdown(const Code& code) {
  return code.text.empty() ? "" : enclosed("", code.title, ":") + markdown_code(code.text) + "\n\n";
}

std::string as_markdown(const Headline& headline) { return enclosed("**", headline.text, "**"); }

std::string as_markdown(const Notice& notice) {
  return enclosed(notice.title.empty() ? "> " : "> **" + markdown_escaped(notice.title) + ":** ",
                  notice.text);
}

std::string as_markdown(const List& list) {
  std::string items;
  for (const std::string& item : list.items) {
    items += "- " + markdown_escaped(item) + '\n';
  }
  return items.empty() ? "" : enclosed("", list.title) + items + '\n';
}

std::string as_markdown(const KeyFigures& figures) {
  std::string text;
  for (const KeyFigure& figure : figures) {
    text += fmt::format("- {}: **{}**{}\n", markdown_escaped(figure.name),
                        markdown_escaped(figure.value),
                        figure.remark.empty() ? "" : ", " + markdown_escaped(figure.remark));
  }
  return text.empty() ? "" : text + '\n';
}

std::string as_markdown(const Table& table) {
  const auto line_of = [](const Cells& cells) {
    std::string line = "|";
    for (const std::string& cell : cells) {
      line += ' ' + markdown_escaped(cell) + " |";
    }
    return line + '\n';
  };
  std::string text = line_of(table.head) + '|';
  for (const char side : table.alignment) {
    text += side == 'r' ? "--:|" : "---|";
  }
  text += '\n';
  for (const Cells& row : table.rows) {
    text += line_of(row);
  }
  return table.rows.empty() ? "" : text + '\n';
}

std::string section_markdown(const Section& section, std::size_t level);

std::string as_markdown(const Figure& figure) {
  if (!figure.draw) {
    return section_markdown(group(figure.brief), 0);
  }
  return figure.numbers.rows.empty()
             ? ""
             : enclosed("**", figure.title, "**") + as_markdown(figure.numbers) +
                   enclosed("", figure.caption);
}

std::string as_markdown(const Gallery& gallery) {
  std::string text;
  for (const Figure& figure : gallery.figures) {
    text += as_markdown(figure);
  }
  return text;
}

std::string section_markdown(const Section& section, std::size_t level) {
  const auto markdown_for = [&]<typename Kind>(const Kind& block) {
    if constexpr (std::is_same_v<Kind, Section>) {
      return section_markdown(block, section.heading.empty() ? level : level + 1);
    } else {
      return as_markdown(block);
    }
  };
  std::string body;
  for (const Block& block : section.blocks) {
    body += std::visit(markdown_for, block);
  }
  const std::string marks(std::min<std::size_t>(level, 6), '#');
  return body.empty() ? "" : enclosed(marks + ' ', section.heading) + body;
}

}  // namespace

std::string markdown_of(const Section& document) {
  const std::string text = section_markdown(document, 1);
  return text.substr(0, text.find_last_not_of('\n') + 1) + '\n';
}

}  // namespace funnel::reporting
