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
  return enclosed(markdown_escaped(code.title) + ": ", code.text);
}

std::string as_markdown(const Headline& headline) { return enclosed("**", headline.text, "**"); }

std::string as_markdown(const Notice& notice) {
  return enclosed("> **" + markdown_escaped(notice.title) + ":** ", notice.text);
}

std::string as_markdown(const KeyFigures& figures) {
  std::string text;
  for (const KeyFigure& figure : figures) {
    text += fmt::format("- {}: **{}**{}\n", markdown_escaped(figure.name),
                        markdown_escaped(figure.value),
                        figure.remark.empty() ? "" : ", " + markdown_escaped(figure.remark));
  }
  return text + '\n';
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

std::string as_markdown(const Figure& figure) {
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
  std::string body;
  for (const Block& block : section.blocks) {
    body += std::visit([](const auto& one) { return as_markdown(one); }, block);
  }
  for (const Section& inner : section.sections) {
    body += section_markdown(inner, level + 1);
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
