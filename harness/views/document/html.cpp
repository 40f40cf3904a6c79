#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "views/document/document.hpp"
#include "views/document/escapes.hpp"
#include "views/document/styles.hpp"

namespace funnel::reporting {

namespace {

std::string element(std::string_view tag, std::string_view classes, const std::string& text) {
  return text.empty() && tag != "td" && tag != "th"
             ? ""
             : fmt::format("<{0}{1}>{2}</{0}>", tag,
                           classes.empty() ? "" : fmt::format(" class=\"{}\"", classes),
                           xml_escaped(text));
}

std::string as_html(const Paragraph& paragraph) { return element("p", "", paragraph.text); }

std::string as_html(const Code& code) {
  const std::string title = code.title.empty() ? "" : code.title + ":";
  return code.text.empty() ? "" : element("p", "", title) + element("pre", "", code.text);
}

std::string as_html(const Headline& headline) { return element("p", "headline", headline.text); }

std::string as_html(const Notice& notice) {
  const std::string title = notice.title.empty() ? "" : element("b", "", notice.title + ":") + ' ';
  return notice.text.empty()
             ? ""
             : fmt::format("<p class=\"notice\">{}{}</p>", title, xml_escaped(notice.text));
}

std::string as_html(const List& list) {
  std::string items;
  for (const std::string& item : list.items) {
    items += element("li", "", item);
  }
  const std::string title = list.title.empty() ? "" : "<p>" + element("b", "", list.title) + "</p>";
  return items.empty() ? "" : title + "<ul>" + items + "</ul>";
}

std::string as_html(const KeyFigures& figures) {
  std::string html;
  for (const KeyFigure& figure : figures) {
    html += "<div>" + element("dt", "", figure.name) + element("dd", "value", figure.value) +
            element("dd", "", figure.remark) + "</div>";
  }
  return html.empty() ? "" : "<dl>" + html + "</dl>";
}

// A number's cell breaks only before a remark in brackets.
std::string number_html(const std::string& cell) {
  const std::size_t remark = cell.find(" (");
  return R"(<td class="r">)" + element("span", "", cell.substr(0, remark)) +
         (remark == std::string::npos ? "" : ' ' + element("span", "", cell.substr(remark + 1))) +
         "</td>";
}

std::string as_html(const Table& table) {
  // Such a cell keeps some width on a phone, and breaks anywhere.
  constexpr std::size_t kLongCell = 22;
  const auto row_of = [&table](const Cells& cells, std::string_view tag) {
    std::string html = "<tr>";
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const char* left = width_of(cells[column]) > kLongCell ? "long" : "";
      const bool right = table.alignment[column] == 'r';
      html += right && tag == "td" ? number_html(cells[column])
                                   : element(tag, right ? "r" : left, cells[column]);
    }
    return html + "</tr>\n";
  };
  std::string body;
  for (const Cells& row : table.rows) {
    body += row_of(row, "td");
  }
  return body.empty() ? ""
                      : fmt::format(R"(<div class="scroll" tabindex="0"><table><thead>{}</thead>)"
                                    "<tbody>{}</tbody></table></div>",
                                    row_of(table.head, "th"), body);
}

std::string inline_picture(const Figure& figure, double width, const char* name) {
  Canvas canvas(width);
  const double height = figure.draw(canvas);
  return fmt::format(R"(<svg class="{}" viewBox="0 0 {:.0f} {:.0f}" role="img" aria-label="{}">)"
                     "\n{}</svg>",
                     name, width, height, xml_escaped(figure.title), canvas.elements());
}

std::string explanation_of(const Figure& figure) {
  return figure.key + (figure.key.empty() || figure.caption.empty() ? "" : " ") + figure.caption;
}

std::string blocks_html(const Blocks& blocks, int level);

std::string as_html(const Figure& figure) {
  if (!figure.draw) {
    return blocks_html(figure.brief, 0);
  }
  const std::string numbers = as_html(figure.numbers);
  return "<figure>" + element("figcaption", "", figure.title) +
         inline_picture(figure, kWideCanvas, "wide") +
         inline_picture(figure, kNarrowCanvas, "narrow") +
         element("p", "", explanation_of(figure)) +
         (numbers.empty() ? "" : "<details><summary>Numbers</summary>" + numbers + "</details>") +
         "</figure>";
}

std::string as_html(const Gallery& gallery) {
  std::string pictures;
  for (const Figure& figure : gallery.figures) {
    pictures += "<div>" + element("b", "", figure.title) +
                inline_picture(figure, kNarrowCanvas, "small") + element("p", "", figure.caption) +
                "</div>";
  }
  return pictures.empty()
             ? ""
             : "<figure>" + element("figcaption", "", gallery.title) + R"(<div class="gallery">)" +
                   pictures + "</div>" + element("p", "", gallery.key) + "</figure>";
}

std::string section_html(const Section& section, int level) {
  std::string body = blocks_html(section.blocks, section.heading.empty() ? level : level + 1);
  if (body.empty() || section.heading.empty()) {
    return body;
  }
  const std::string heading = element(fmt::format("h{}", std::min(level, 6)), "", section.heading);
  return section.folded
             ? fmt::format("<details class=\"section\"><summary>{}</summary>\n{}</details>",
                           heading, body)
             : fmt::format("<section>{}\n{}</section>", heading, body);
}

// `level` is that of the headings among them.
std::string blocks_html(const Blocks& blocks, int level) {
  const auto html_for = [level]<typename Kind>(const Kind& block) {
    if constexpr (std::is_same_v<Kind, Section>) {
      return section_html(block, level);
    } else {
      return as_html(block);
    }
  };
  std::string body;
  for (const Block& block : blocks) {
    const std::string html = std::visit(html_for, block);
    body += html.empty() || html.ends_with('\n') ? html : html + '\n';
  }
  return body;
}

}  // namespace

std::string html_of(const Section& document) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}
<style>{}{}</style>
</head>
<body>
<main>
{}</main>
</body>
</html>
)",
                     element("title", "", document.heading), page_style(), picture_style(),
                     element("h1", "", document.heading) + '\n' + blocks_html(document.blocks, 2));
}

std::string svg_of(const Figure& figure) {
  constexpr double kMargin = 20;
  Canvas above(kWideCanvas);
  Canvas picture(kWideCanvas);
  const double top = above.paragraph({}, figure.title, "bold") + 12;
  double height = figure.draw(picture) + 8;
  height += picture.paragraph({0, height}, explanation_of(figure), "dim");
  return fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" role="img">
{2}
<style>{3}</style>
<rect class="paper" width="100%" height="100%" rx="8"/>
<g transform="translate({4:.0f} {4:.0f})">
{5}<g transform="translate(0 {6:.0f})">
{7}</g>
</g>
</svg>
)svg",
      kWideCanvas + (2 * kMargin), top + height + (2 * kMargin), element("title", "", figure.title),
      picture_style(), kMargin, above.elements(), top, picture.elements());
}

}  // namespace funnel::reporting
